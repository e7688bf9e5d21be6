import RunnelCore

/// When a feed's duration is over, and when its connection has gone stale. It reads no clock.
struct FeedTimes {
    /// `.never` until the run has started, and without a duration.
    private(set) var end: Duration = .never

    private let duration: Duration?
    private let staleAfter: Duration?
    private var freshAt: Duration = .zero
    private var lastOutput: (handedOut: Int, pending: Int) = (0, 0)

    init(_ options: StreamOptions) {
        duration = options.duration
        staleAfter = options.staleAfter
    }

    var hasLimit: Bool { duration != nil || staleAfter != nil }
    var staleAt: Duration { staleAfter.map { freshAt + $0.clamped } ?? .never }

    mutating func start(at now: Duration) { end = duration.map { now + $0.clamped } ?? .never }

    mutating func connectionOpened(at now: Duration) { freshAt = now }

    /// Call it when the reader is back. Any change says that it has been given messages, or has spent time on them.
    mutating func noteOutput(handedOut: Int, pending: Int, at now: Duration) {
        if lastOutput != (handedOut, pending) { freshAt = now }
        lastOutput = (handedOut, pending)
    }

    func staleError(from peer: String) -> HTTPError {
        let reason = "No message that is wanted has come from \(peer) for \((staleAfter ?? .zero).asText)."
        return .transport(TransportFailure(.timeout, reason, cause: .staleFeed))
    }
}
