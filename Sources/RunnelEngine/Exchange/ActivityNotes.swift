import RunnelCore

/// Tells an exchange of activity now and then, for an engine that would otherwise take its lock for each small message.
///
/// The engine must call `flush` before the idle limit is judged. Only if the process has been stopped meanwhile can the
/// limit then pass early, by one interval at most.
package struct ActivityNotes {
    private let exchange: Exchange
    private let stopwatch: Stopwatch
    /// It is a small part of the idle limit, so that a busy exchange never looks idle.
    private let interval: Duration
    private var latest: Duration = .zero
    private var nextFlush: Duration = .zero

    package init(for exchange: Exchange) {
        self.exchange = exchange
        stopwatch = exchange.watchdog.stopwatch
        interval = exchange.request.idleLimit / 100
    }

    package mutating func note() {
        latest = stopwatch.elapsed
        if latest >= nextFlush { flush() }
    }

    package mutating func flush() {
        exchange.noteActivity(at: latest)
        nextFlush = latest + interval
    }
}
