/// Decides whether a stream or a socket connects again, and after how long. It does no I/O.
package struct ReconnectPlan: Sendable {
    /// The first wait after a connection that brought nothing, so that `retry: 0` cannot make a busy loop.
    private static let fruitlessFloor: Duration = .milliseconds(100)

    /// A feed that reconnects without limit sits out a server's maintenance.
    private static let longestUnlimitedWait: Duration = .seconds(6 * 3600)

    package let reconnects: Bool

    private var schedule: RetrySchedule
    private let hasOwnLimit: Bool
    private var hasOpened: Bool = false
    private var broughtElements: Bool = false
    /// The connections in a row that brought nothing.
    private var fruitlessConnections: Int = 0

    /// Without `retry`, the first connection gets no further try, and later ones any number, by the waits of `fallback`.
    package init(retry: RetryPolicy?, fallback: RetryPolicy, reconnects: Bool) {
        self.reconnects = reconnects
        hasOwnLimit = retry != nil
        schedule = RetrySchedule(retry ?? fallback)
        if !hasOwnLimit { schedule.policy.limit = 0 }
    }

    package mutating func noteOpened() {
        hasOpened = true
        if !hasOwnLimit { (schedule.policy.limit, schedule.policy.maxServerDelay) = (.max, Self.longestUnlimitedWait) }
        // Whoever reconnects a POST has asked for it to be sent again.
        schedule.policy.repeatsAnyMethod = true
    }

    package mutating func noteElements() {
        (broughtElements, fruitlessConnections) = (true, 0)
        schedule.noteProgress()
    }

    /// The wait before the next connection; `nil` means giving up. `asked` is the stream's own `retry` field.
    package mutating func delay(after error: any Error, sending request: Request, asked: Duration?) -> Duration? {
        guard reconnects || !hasOpened, schedule.countTry(after: error, sending: request) else { return nil }
        var backoff: Backoff = schedule.policy.backoff
        let asked: Duration? = error.retryAfter ?? asked.map { min($0, schedule.policy.maxServerDelay) }
        if broughtElements {
            broughtElements = false
            return asked ?? backoff.delay(after: 0)
        }
        defer { fruitlessConnections += 1 }
        backoff.initial = max(error.retryAfter == nil ? asked ?? backoff.initial : .zero, Self.fruitlessFloor)
        return max(asked ?? .zero, backoff.delay(after: fruitlessConnections))
    }
}
