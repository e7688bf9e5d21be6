import RunnelCore

/// Work on a task of its own, which can be waited for until a deadline and then goes on. One runs at a time.
final class Errand<Value: Sendable> {
    private struct State {
        var result: Result<Value, any Error>?
        /// The latest time that an alarm has rung for.
        var rungAt: Duration = .seconds(-1)
    }

    private let stopwatch: Stopwatch
    private let state = Condition(State())
    private var work: Task<Void, Never>?
    /// It is kept while it is early enough, since a sleep that is cancelled keeps its memory until it is due.
    private var alarm: (time: Duration, task: Task<Void, Never>)?

    init(on stopwatch: Stopwatch) { self.stopwatch = stopwatch }

    deinit {
        work?.cancel()
        alarm?.task.cancel()
    }

    var isRunning: Bool { work != nil }

    func start(_ body: @escaping @Sendable () async throws -> Value) {
        work = Task { [state] in
            let result: Result<Value, any Error>
            do { result = .success(try await body()) } catch { result = .failure(error) }
            state.update { $0.result = result }
        }
    }

    /// Returns `nil` if the work still runs at `deadline`, or at an earlier one that was given before.
    func result(by deadline: Duration) async throws -> Result<Value, any Error>? {
        let time = setAlarm(by: deadline)
        try await state.wait { $0.result != nil || $0.rungAt >= time }
        let (result, hasRung) = state.update { ($0.result.moveOut(), $0.rungAt >= time) }
        if hasRung { alarm = nil }
        if result != nil { work = nil }
        return result
    }

    /// Cancels the work, and returns what it has come to all the same.
    func cancel() async -> Result<Value, any Error>? {
        guard let work = work.moveOut() else { return nil }
        work.cancel()
        await work.value
        return state.update { $0.result.moveOut() }
    }

    private func setAlarm(by deadline: Duration) -> Duration {
        if let alarm, alarm.time <= deadline { return alarm.time }
        guard deadline < .never else { return .never }
        alarm?.task.cancel()
        let task = Task.detached { [state, stopwatch] in
            guard (try? await stopwatch.sleep(until: deadline)) != nil else { return }
            state.update { $0.rungAt = max($0.rungAt, deadline) }
        }
        alarm = (deadline, task)
        return deadline
    }
}
