extension Call {
    package static let replayLimit: Int = 5

    /// The request to send at once after a failure of its connection; `nil` if `failure` stands.
    ///
    /// A replay needs no retry policy and spends none of its budget. `replays` counts the earlier ones.
    static func replay(of request: Request, after failure: TransportFailure, replays: Int) -> Request? {
        guard request.call.retrier != .nobody, request.isReplayable, replays < replayLimit else { return nil }
        var replay = request
        switch failure.cause {
        case .staleConnection:
            guard request.isIdempotent, !request.call.needsFreshConnection else { return nil }
            replay.call.needsFreshConnection = true
        case .refusedStream:
            // `HTTP_1_1_REQUIRED` for a whole connection looks like refusals, so the last replay tries HTTP/1.1.
            replay.call.needsHTTP1 = replays == replayLimit - 1
        case .http1Required:
            replay.call.needsHTTP1 = true
        default:
            return nil
        }
        return replay
    }
}
