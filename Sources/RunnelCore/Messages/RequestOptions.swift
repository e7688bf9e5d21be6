/// Limits and policies. What a request leaves `nil` comes from its ``Client``, or else is the default.
public struct RequestOptions: Sendable {
    /// The time for DNS, TCP and TLS together; 30 seconds by default.
    public var connectTimeout: Duration?
    /// The longest silence while a reply is awaited; 60 seconds by default, and 300 for streams.
    public var idleTimeout: Duration?
    /// The time for the whole call, with its redirects, retries and body; none by default.
    public var totalTimeout: Duration?
    /// The most bytes of a body that is collected in memory, after decompression; 64 MiB by default.
    public var maxBodySize: Int?
    /// The most bytes of a reply's headers, interim replies and trailers; 256 KiB by default.
    public var maxHeadSize: Int?
    /// The most bytes of a failed reply's body that its error keeps; 64 KiB by default.
    public var maxErrorBodySize: Int?
    /// What to do with a redirect; by default up to 20 are followed.
    public var redirects: RedirectPolicy?
    /// How failures that may pass are retried; not at all by default.
    ///
    /// The nearest policy holds: the request's; then the `retry` among the options of a stream, a WebSocket, a download or
    /// a tus upload; then the client's; and then that of the `.retry()` middleware.
    public var retry: RetryPolicy?
    /// Takes the place of the limit of whichever policy holds. Without one, the usual statuses and waits apply.
    public var retryLimit: Int?
    /// Whether gzip and deflate are asked for and decoded; `true` by default.
    public var decompresses: Bool?
    /// A cap on the bytes a second, shared by all requests that hold the same value; none by default.
    public var rateLimit: RateLimit?
    /// How a cache in the pipeline treats the request. By default it serves only collected replies, by HTTP's rules.
    public var cachePolicy: CachePolicy?
    /// Whether headers and credentials go to every origin that a redirect, a mirror or a link leads to; `false` by default.
    public var trustsAllOrigins: Bool?
    /// The only scheme that the request and its redirects may use, such as "https"; by default http and https.
    public var requiredScheme: String?
    /// The default headers to leave out, such as `User-Agent`.
    public var omittedHeaders: Set<HeaderName> = []

    /// Makes options that override only what is given.
    public init(
        connectTimeout: Duration? = nil, idleTimeout: Duration? = nil, totalTimeout: Duration? = nil,
        maxBodySize: Int? = nil, redirects: RedirectPolicy? = nil
    ) {
        self.connectTimeout = connectTimeout
        self.idleTimeout = idleTimeout
        self.totalTimeout = totalTimeout
        self.maxBodySize = maxBodySize
        self.redirects = redirects
    }
}

extension RequestOptions {
    package var connectLimit: Duration { (connectTimeout ?? .seconds(30)).clamped }
    package var bodyLimit: Int { maxBodySize ?? 64 << 20 }
    package var headLimit: Int { maxHeadSize ?? 256 << 10 }
    package var errorBodyLimit: Int { max(0, maxErrorBodySize ?? 64 << 10) }

    /// The policy that holds, where `fallback` is the next nearest.
    package func retryPolicy(else fallback: RetryPolicy?) -> RetryPolicy? {
        guard let retryLimit else { return retry ?? fallback }
        var policy = retry ?? fallback ?? RetryPolicy()
        policy.limit = retryLimit
        return policy
    }

    /// Takes all but ``retry`` and ``cachePolicy``, which do not suit every kind of call.
    mutating func fill(from defaults: RequestOptions) {
        connectTimeout = connectTimeout ?? defaults.connectTimeout
        idleTimeout = idleTimeout ?? defaults.idleTimeout
        totalTimeout = totalTimeout ?? defaults.totalTimeout
        maxBodySize = maxBodySize ?? defaults.maxBodySize
        maxHeadSize = maxHeadSize ?? defaults.maxHeadSize
        maxErrorBodySize = maxErrorBodySize ?? defaults.maxErrorBodySize
        redirects = redirects ?? defaults.redirects
        decompresses = decompresses ?? defaults.decompresses
        rateLimit = rateLimit ?? defaults.rateLimit
        trustsAllOrigins = trustsAllOrigins ?? defaults.trustsAllOrigins
        requiredScheme = requiredScheme ?? defaults.requiredScheme
        if !defaults.omittedHeaders.isEmpty { omittedHeaders.formUnion(defaults.omittedHeaders) }
    }
}
