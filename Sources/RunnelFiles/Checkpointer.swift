/// Saves state in the background soon after it changes, so that syncing stays off the transfer's path.
package final class Checkpointer: Sendable {
    /// The first save comes early, so that even a short run leaves something to carry on from.
    private static let firstDelay: Duration = .milliseconds(50)
    private static let interval: Duration = .milliseconds(400)

    private struct Schedule {
        var timer: Task<Void, Never>?
        var delay: Duration = firstDelay
        var isDirty: Bool = false
        var failure: (any Error)?
    }

    private let stopwatch: Stopwatch
    private let schedule: Locked<Schedule> = Locked(Schedule())
    /// Locked for the length of a save; `nil` once stopped.
    private let save: Locked<(@Sendable () throws -> Void)?>

    package init(clock: any Clock<Duration>, save: @escaping @Sendable () throws -> Void) {
        stopwatch = Stopwatch(clock)
        self.save = Locked(save)
    }

    deinit { schedule.current.timer?.cancel() }

    /// Asks for a save. Throws if an earlier one failed.
    package func noteChange() throws {
        try schedule.withLock { schedule in
            if let failure = schedule.failure { throw failure }
            schedule.isDirty = true
            if schedule.timer == nil { startTimer(&schedule) }
        }
    }

    /// Runs `work` while no save is under way.
    package func exclusively<Result>(_ work: () throws -> Result) rethrows -> Result {
        try save.withLock { _ in try work() }
    }

    /// Waits for a save that is under way, and allows no more. Throws if one failed: a failed `fsync` is reported
    /// only once, so a later success would prove nothing.
    package func stop() throws {
        save.replace(with: nil)
        let last = schedule.current
        last.timer?.cancel()
        if let failure = last.failure { throw failure }
    }

    private func startTimer(_ schedule: inout Schedule) {
        let time = stopwatch.elapsed + schedule.delay
        schedule.delay = Self.interval
        schedule.timer = Task.detached { [weak self, stopwatch] in
            guard (try? await stopwatch.sleep(until: time)) != nil, let self else { return }
            try? await Blocking.run { self.saveNow() }
        }
    }

    private func saveNow() {
        save.withLock { save in
            guard let save else { return }
            schedule.withLock { $0.isDirty = false }
            let outcome = Result(catching: save)
            schedule.withLock { schedule in
                schedule.timer = nil
                if case .failure(let error) = outcome {
                    schedule.failure = error
                } else if schedule.isDirty {
                    startTimer(&schedule)
                }
            }
        }
    }
}
