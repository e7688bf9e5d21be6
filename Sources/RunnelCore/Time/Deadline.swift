/// A total time limit that has started, shared by every hop and attempt of one call.
package struct Deadline: Sendable {
    private let stopwatch: Stopwatch
    /// It may be known only later: a WebSocket's call starts before a client has applied its default options.
    fileprivate let limit: Locked<Duration?> = Locked(nil)

    init(clock: any Clock<Duration>) { stopwatch = Stopwatch(clock) }

    /// The time that is left; `nil` while no limit is known.
    package var remaining: Duration? {
        limit.current.map { $0 < .never ? ($0 - stopwatch.elapsed).clamped : .never }
    }
}

extension Request {
    /// Starts the total time limit, if there is one and it is not running yet.
    package mutating func startDeadline(on clock: any Clock<Duration>) {
        guard let limit = options.totalTimeout else { return }
        let deadline = call.deadline ?? Deadline(clock: clock)
        deadline.limit.withLock { $0 = $0 ?? limit.clamped }
        call.deadline = deadline
    }

    /// Starts the total time limit's clock, for a request whose client has yet to apply its default limit.
    package mutating func startDeadlineOfUnknownLimit(on clock: any Clock<Duration>) {
        call.deadline = call.deadline ?? Deadline(clock: clock)
    }

    /// Waits between two tries, but not past the total time limit.
    package func pause(for delay: Duration, on clock: any Clock<Duration>) async throws {
        let remaining = call.deadline?.remaining ?? .never
        try await Stopwatch(clock).sleep(for: min(delay, remaining))
        if delay >= remaining { throw timeout(.totalTimeout, mayHaveBeenSent: true) }
    }

    /// The error for one of this request's time limits. `firstHop` names what is connected to, if not the origin.
    package func timeout(_ cause: TransportFailure.Cause, mayHaveBeenSent: Bool, firstHop: String? = nil) -> HTTPError {
        let total = call.deadline?.limit.current ?? options.totalTimeout ?? .never
        let reason: String =
            switch cause {
            case .connectTimeout:
                "Could not connect to \(firstHop ?? target.peer) within \(options.connectLimit.asText)."
            case .idleTimeout: "Nothing came from \(target.peer) for \(idleLimit.asText)."
            default: "The exchange with \(target.peer) took longer than \(total.asText)."
            }
        return .transport(TransportFailure(.timeout, reason, cause: cause, mayHaveBeenSent: mayHaveBeenSent))
    }
}
