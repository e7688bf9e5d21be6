/// A total time limit that has started, shared by every hop and try of one call.
package struct Deadline: Sendable {
    private let limit: Duration
    private let stopwatch: Stopwatch

    init(limit: Duration, clock: any Clock<Duration>) {
        self.limit = limit.clamped
        stopwatch = Stopwatch(clock)
    }

    package var remaining: Duration { (limit - stopwatch.elapsed).clamped }
}

extension Request {
    /// Starts the total time limit, if there is one and it is not running yet.
    package mutating func startDeadline(on clock: any Clock<Duration>) {
        guard options.deadline == nil, let limit = options.totalTimeout else { return }
        options.deadline = Deadline(limit: limit, clock: clock)
    }

    /// Waits between two tries, but not past the total time limit.
    package func pause(for delay: Duration, on clock: any Clock<Duration>) async throws {
        let remaining: Duration = options.deadline?.remaining ?? .never
        try await Stopwatch(clock).sleep(for: min(delay, remaining))
        if delay >= remaining { throw timeout(.totalTimeout, mayHaveBeenSent: true) }
    }

    /// The error for one of this request's time limits.
    package func timeout(_ setting: Setting, mayHaveBeenSent: Bool) -> HTTPError {
        let reason: String =
            switch setting {
            case .connectTimeout: "Could not connect to \(target.peer) within \(options.connectLimit.asText)."
            case .idleTimeout: "Nothing came from \(target.peer) for \(options.idleLimit.asText)."
            default: "The exchange with \(target.peer) took longer than \((options.totalTimeout ?? .never).asText)."
            }
        return .transport(TransportFailure(.timeout, reason, setting: setting, mayHaveBeenSent: mayHaveBeenSent))
    }
}
