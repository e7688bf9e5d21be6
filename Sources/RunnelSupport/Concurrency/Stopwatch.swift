extension Duration {
    /// A time limit that is never reached.
    public static let never: Duration = .seconds(Int32.max)

    /// The span within `zero...never`, where no clock's arithmetic can overflow.
    package var clamped: Duration { Swift.min(Swift.max(self, .zero), .never) }

    package var inSeconds: Double { self / .seconds(1) }

    /// A span from a number that the wire or a caller chose, which may be huge or not a number at all.
    package init(clampingSeconds seconds: Double) {
        self = seconds > 0 ? .seconds(Swift.min(seconds, Double(Int32.max))) : .zero
    }
}

/// Any clock, read as the time since this value was made.
package struct Stopwatch: Sendable {
    private let read: @Sendable () -> Duration
    private let wait: @Sendable (Duration) async throws -> Void

    // Not generic: where C's `clock()` is in scope, as on Apple platforms, a property of that name cannot be passed to one.
    package init(_ clock: any Clock<Duration> = ContinuousClock()) {
        self.init(opening: clock)
    }

    private init(opening clock: some Clock<Duration>) {
        let start = clock.now
        read = { start.duration(to: clock.now) }
        wait = { try await clock.sleep(until: start.advanced(by: $0), tolerance: nil) }
    }

    package var elapsed: Duration { read() }

    package func sleep(until time: Duration) async throws {
        try await wait(time)
    }

    package func sleep(for span: Duration) async throws {
        try await wait(elapsed + span.clamped)
    }
}
