import RunnelCore

/// The URLs of one download: its request, and then its mirrors.
final class Sources: Sendable {
    let naming: FileNaming
    /// With the retry policy that holds.
    let options: DownloadOptions
    let clock: any Clock<Duration>
    /// The download's place in a list, if it is in one.
    let entry: ListEntry?

    private let remaining: Locked<[Source]>

    /// Starts the download's deadline, which the mirrors share.
    init(_ request: Request, naming: FileNaming, options: DownloadOptions, entry: ListEntry? = nil, client: Client)
        throws
    {
        guard !request.headers.contains(.range), request.method != .head else {
            throw HTTPError.invalidRequest("A download fetches a whole file, so it takes no Range header and no HEAD.")
        }
        try options.checksum?.validate()
        var request = client.located(request, for: .transfer)
        var options = options
        options.retry = request.startJob(retrying: options.retry, on: client.clock)
        request.options.redirects = Self.redirectPolicy(for: request, options: options)
        func source(_ request: Request, renew: (@Sendable () async throws -> Request)?) -> Source {
            Source(
                request, client: client, replyCheck: ReplyCheck(naming: naming, options: options),
                deadOrigins: entry?.deadOrigins, renew: renew)
        }
        self.naming = naming
        self.entry = entry
        self.options = options
        clock = client.clock
        let mirrors = try options.mirrors.map { source(try request.moved(to: Target($0)), renew: nil) }
        remaining = Locked([source(request, renew: options.renewRequest)] + mirrors)
    }

    /// The caller's checksum vouches for bytes that come without TLS, provided that nothing secret goes out for them.
    private static func redirectPolicy(for request: Request, options: DownloadOptions) -> RedirectPolicy {
        var policy = request.options.redirects ?? .follow
        let isVerified = options.checksum != nil || options.checksumList != nil
        if isVerified, request.body == nil, request.options.trustsAllOrigins != true {
            policy.allowsAnonymousDowngrade = true
        }
        if options.allowsHTML { policy.allowsSignInPage = true }
        return policy
    }

    /// Those that have not failed yet; never none.
    var all: [Source] { remaining.current }
    var first: Source { remaining.withLock { $0[0] } }

    /// The head of the first source that answers, which becomes ``first``. Its reply stays there to be read.
    func firstHead(context: DownloadContext) async throws -> ResponseHead {
        var failure: HTTPError?
        while true {
            let source = first
            do {
                let reply = try await context.retrying(source) { try await source.send() }
                source.putBack(.success(reply))
                return reply.head
            } catch let error as HTTPError {
                guard !error.isTotalTimeout else { throw error }
                guard all.count > 1, context.allowsMirror(after: error, from: source) else { throw failure ?? error }
                failure = failure ?? error
                remaining.withLock { _ = $0.removeFirst() }
            }
        }
    }
}
