import RunnelCore

/// Knows all of an engine's exchanges. It enforces their time limits with one sleeping task, and ends them at shutdown.
///
/// A task for each would cost memory: a cancelled `Task.sleep` is freed only when its time comes.
package final class Watchdog: Sendable {
    /// The task sleeps no longer than this, so it is gone soon after the last exchange.
    private static let longestSleep: Duration = .seconds(1)
    private static let recheckDelay: Duration = .milliseconds(100)

    private struct State {
        var exchanges: [ObjectIdentifier: Exchange] = [:]
        /// No limit can pass before this.
        var nextSweep: Duration = .never
        var timer: (time: Duration, task: Task<Void, Never>)?
        var isShutDown: Bool = false
    }

    let stopwatch: Stopwatch
    private let state: Locked<State> = Locked(State())

    package init(clock: any Clock<Duration>) { stopwatch = Stopwatch(clock) }

    deinit { state.current.timer?.task.cancel() }

    package var now: Duration { stopwatch.elapsed }

    /// The number of exchanges that have not ended.
    package var count: Int { state.withLock { $0.exchanges.count } }

    /// Fails every exchange that is under way, and each later one.
    package func shutDown() {
        let last = state.replace(with: State(isShutDown: true))
        last.timer?.task.cancel()
        for exchange in last.exchanges.values { exchange.shutDown() }
    }

    /// Returns `false` after shutdown.
    func watch(_ exchange: Exchange) -> Bool {
        let now = now
        var replaced: Task<Void, Never>?
        defer { replaced?.cancel() }
        return state.withLock { state in
            guard !state.isShutDown, let limit = exchange.nextLimit(now: now) else { return !state.isShutDown }
            state.exchanges[ObjectIdentifier(exchange)] = exchange
            state.nextSweep = min(state.nextSweep, limit.time)
            replaced = schedule(&state, now: now)
            return true
        }
    }

    func forget(_ exchange: Exchange) {
        state.withLock { $0.exchanges[ObjectIdentifier(exchange)] = nil }
    }

    /// Sets the timer unless one fires early enough, and returns the task that it replaces.
    private func schedule(_ state: inout State, now: Duration) -> Task<Void, Never>? {
        let time = min(state.nextSweep, now + Self.longestSleep)
        guard !state.exchanges.isEmpty, time < state.timer?.time ?? .never else { return nil }
        let alarm = Alarm(at: time, now: now, on: stopwatch)
        let task = Task.detached { [weak self] in
            if let wake = try? await alarm.wait() { self?.sweep(dueAt: time, after: wake) }
        }
        defer { state.timer = (time, task) }
        return state.timer?.task
    }

    private func sweep(dueAt time: Duration, after wake: Alarm.Wake) {
        let now = wake.now
        var expired: [(Exchange, TransportFailure.Cause)] = []
        state.withLock { state -> Task<Void, Never>? in
            if state.timer?.time == time { state.timer = nil }
            // Time in which the process could not read is not the peers' silence.
            if wake.pause > .zero {
                for exchange in state.exchanges.values { exchange.ignoreSuspension(wake.pause, now: now) }
            }
            if state.nextSweep <= now {
                state.nextSweep = .never
                for exchange in state.exchanges.values {
                    guard let limit = exchange.nextLimit(now: now) else { continue }
                    if limit.time <= now {
                        expired.append((exchange, limit.cause))
                        // It may turn out not to be idle, and must then still be watched.
                        state.nextSweep = min(state.nextSweep, now + Self.recheckDelay)
                    } else {
                        state.nextSweep = min(state.nextSweep, limit.time)
                    }
                }
            }
            return schedule(&state, now: now)
        }?.cancel()
        for (exchange, cause) in expired {
            if cause == .idleTimeout { exchange.expireIfStillIdle(at: now) } else { exchange.expire(cause) }
        }
    }
}
