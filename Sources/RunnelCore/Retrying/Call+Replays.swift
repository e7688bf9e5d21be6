/// A failure of one connection, which says nothing about the server's health.
package enum ReplayReason: Sendable {
    /// A kept connection died before any reply, as one does when the server has just closed it.
    case staleConnection
    /// An HTTP/2 server refused the request without processing it (RFC 9113, section 8.7).
    case refusedStream
    /// An HTTP/2 server answered `HTTP_1_1_REQUIRED`.
    case http1Required
}

extension Call {
    private static let replayLimit: Int = 5

    /// The request to send at once after a failure of its connection; `nil` if `failure` stands.
    ///
    /// A replay needs no retry policy and spends none of its budget. `replays` counts the earlier ones.
    static func replay(of request: Request, after failure: TransportFailure, replays: Int) -> Request? {
        guard let reason = failure.replayReason else { return nil }
        guard request.options.allowsReplays, request.isReplayable, replays < replayLimit else { return nil }
        var replay = request
        switch reason {
        case .staleConnection:
            guard request.isIdempotent, !request.options.needsFreshConnection else { return nil }
            replay.options.needsFreshConnection = true
        case .refusedStream:
            // `HTTP_1_1_REQUIRED` for a whole connection looks like refusals, so the last replay tries HTTP/1.1.
            replay.options.needsHTTP1 = replays == replayLimit - 1
        case .http1Required:
            replay.options.needsHTTP1 = true
        }
        return replay
    }
}
