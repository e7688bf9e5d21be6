import RunnelCore

/// Cuts short whichever wait is under way when a feed's duration is over. Its reader's own work is left to finish.
final class StopTimer: Sendable {
    private struct State {
        var hasFired: Bool = false
        var work: Task<Void, any Error>?
    }

    private let state: Locked<State>
    // One for all the waits, since a sleep that is cancelled keeps its memory until it is due.
    private let sleeper: Task<Void, Never>

    init(after duration: Duration, on clock: any Clock<Duration>) {
        let state = Locked(State())
        let stopwatch = Stopwatch(clock)
        self.state = state
        sleeper = Task.detached {
            guard (try? await stopwatch.sleep(until: duration.clamped)) != nil else { return }
            state.replace(with: State(hasFired: true)).work?.cancel()
        }
    }

    deinit { sleeper.cancel() }

    var hasFired: Bool { state.withLock { $0.hasFired } }

    /// Runs `work`, and cancels it if the timer fires.
    func run(_ work: @escaping @Sendable () async throws -> Void) async throws {
        let task = Task(operation: work)
        state.withLock { $0.work = task }
        if hasFired { task.cancel() }
        try await withTaskCancellationHandler {
            try await task.value
        } onCancel: {
            task.cancel()
        }
    }
}
