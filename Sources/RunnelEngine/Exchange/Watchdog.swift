import RunnelCore

/// Enforces the time limits of all of an engine's exchanges with one sleeping task.
///
/// A task for each would cost memory: a cancelled `Task.sleep` is freed only when its time comes.
package final class Watchdog: Sendable {
    /// The task sleeps no longer than this, so it is gone soon after the last exchange.
    private static let longestSleep: Duration = .seconds(1)

    private struct State {
        var exchanges: [ObjectIdentifier: Exchange] = [:]
        /// No limit can pass before this.
        var nextSweep: Duration = .never
        var alarm: (time: Duration, task: Task<Void, Never>)?
    }

    private let stopwatch: Stopwatch
    private let state: Locked<State> = Locked(State())

    package init(clock: any Clock<Duration>) { stopwatch = Stopwatch(clock) }

    deinit { state.current.alarm?.task.cancel() }

    package var now: Duration { stopwatch.elapsed }

    /// The number of exchanges that have not ended.
    package var count: Int { state.withLock { $0.exchanges.count } }

    func watch(_ exchange: Exchange) {
        let now: Duration = now
        state.withLock { state -> Task<Void, Never>? in
            guard let limit = exchange.nextLimit(now: now) else { return nil }
            state.exchanges[ObjectIdentifier(exchange)] = exchange
            state.nextSweep = min(state.nextSweep, limit.time)
            return arm(&state, now: now)
        }?.cancel()
    }

    func forget(_ exchange: Exchange) {
        state.withLock { $0.exchanges[ObjectIdentifier(exchange)] = nil }
    }

    /// Sets the alarm unless one rings early enough, and returns the task that it replaces.
    private func arm(_ state: inout State, now: Duration) -> Task<Void, Never>? {
        let time: Duration = min(state.nextSweep, now + Self.longestSleep)
        guard !state.exchanges.isEmpty, time < state.alarm?.time ?? .never else { return nil }
        let task: Task<Void, Never> = Task.detached { [weak self, stopwatch] in
            if (try? await stopwatch.sleep(until: time)) != nil { self?.ring(setFor: time) }
        }
        defer { state.alarm = (time, task) }
        return state.alarm?.task
    }

    private func ring(setFor time: Duration) {
        let now: Duration = now
        var expired: [(Exchange, Setting)] = []
        state.withLock { state -> Task<Void, Never>? in
            if state.alarm?.time == time { state.alarm = nil }
            if state.nextSweep <= now {
                state.nextSweep = .never
                for exchange in state.exchanges.values {
                    guard let limit = exchange.nextLimit(now: now) else { continue }
                    if limit.time <= now {
                        expired.append((exchange, limit.setting))
                    } else {
                        state.nextSweep = min(state.nextSweep, limit.time)
                    }
                }
            }
            return arm(&state, now: now)
        }?.cancel()
        for (exchange, setting) in expired { exchange.expire(setting) }
    }
}
