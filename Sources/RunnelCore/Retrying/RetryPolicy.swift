/// Which failures are worth another try, how many, and how long to wait.
public struct RetryPolicy: Sendable {
    /// The most retries in a row. Progress resets the count.
    public var limit: Int
    /// The waits between tries. The wait that a server asks for, ``ResponseHead/retryAfter``, comes first.
    public var backoff: Backoff
    /// The statuses that are tried again: 408, 429, 500, 502 to 504, and 520 to 529 by default.
    ///
    /// While it holds 429, a 403 that reports a rate limit is tried again too. That is one with `Retry-After`, or with
    /// `X-RateLimit-Remaining: 0` and a reset time.
    public var statuses: Set<HTTPStatus> = Set(([408, 429, 500, 502, 503, 504] + (520...529)).map { HTTPStatus($0) })
    /// Whether a POST or PATCH that may have reached the server is sent again even without an `Idempotency-Key`.
    public var repeatsAnyMethod: Bool = false
    /// The longest wait that a server may ask for. A longer one fails, with the wait in the error.
    public var maxServerDelay: Duration = .seconds(300)
    /// No retry starts once this long has passed since the first attempt. An attempt that is under way goes on.
    public var timeLimit: Duration?
    /// Whether a stream or a WebSocket is retried before it has opened once.
    public var retriesFirstConnection: Bool = true

    /// The default of streams and WebSockets. A first connection that fails is an error at once, since its URL may be
    /// wrong. After that there is no limit, and a server's maintenance of up to six hours is sat out.
    public static let reconnecting: RetryPolicy = {
        var policy = RetryPolicy(limit: .max)
        policy.retriesFirstConnection = false
        policy.maxServerDelay = .seconds(6 * 3600)
        return policy
    }()

    /// Makes a policy.
    public init(limit: Int = 3, backoff: Backoff = Backoff()) {
        self.limit = limit
        self.backoff = backoff
    }

    /// Whether `error` may pass, and `request` may be sent again after it.
    package func allowsRepeating(_ request: Request, after error: any Error) -> Bool {
        guard request.isReplayable else { return false }
        let isRepeatable = repeatsAnyMethod || request.isIdempotent
        switch error as? HTTPError {
        case .transport(let failure):
            return failure.isTransient && (isRepeatable || !failure.mayHaveBeenSent)
        case .server(let failure):
            guard isRepeatable || failure.head.turnsAway(request), retries(failure.head) else { return false }
            return failure.head.retryAfter ?? .zero <= maxServerDelay
        case .decoding, nil:
            return false
        }
    }

    /// Whether a reply like this one reports a failure that may pass.
    package func retries(_ head: ResponseHead) -> Bool {
        statuses.contains(head.status) || (head.isRateLimited && statuses.contains(.tooManyRequests))
    }
}

extension TransportFailure {
    private static let transientKinds: [Kind] = [.offline, .dns, .cannotConnect, .connectionLost, .timeout]

    fileprivate var isTransient: Bool {
        guard cause != .totalTimeout else { return false }
        return Self.transientKinds.contains(kind) || cause == .brokenFraming || cause == .staleConnection
    }
}

extension ResponseHead {
    /// A 429 says that the server has not acted. But after a 303 it is about the GET of a result, and the write was taken.
    fileprivate func turnsAway(_ request: Request) -> Bool {
        status == .tooManyRequests && (sent?.request.method ?? request.method) == request.method
    }
}
