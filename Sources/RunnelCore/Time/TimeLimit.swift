/// Runs `work`, and cancels it with the error of `timeout` once `limit` has passed.
package func withTimeLimit<Value: Sendable>(
    _ limit: Duration, on clock: any Clock<Duration>, timeout: @escaping @Sendable () -> any Error,
    _ work: @escaping @Sendable () async throws -> Value
) async throws -> Value {
    guard limit < .never else { return try await work() }
    return try await withThrowingTaskGroup(of: Value.self) { group in
        group.addTask(operation: work)
        group.addTask {
            let stopwatch = Stopwatch(clock)
            // A sleep that is cancelled keeps its memory until it is due.
            while clock is ContinuousClock, stopwatch.elapsed + .seconds(2) < limit {
                try await stopwatch.sleep(for: .seconds(2))
            }
            try await stopwatch.sleep(until: limit)
            throw timeout()
        }
        defer { group.cancelAll() }
        guard let value = try await group.next() else { throw CancellationError() }
        return value
    }
}

extension Request {
    /// Runs a wait that no engine watches over, within the call's total time limit.
    package func withinDeadline<Value: Sendable>(
        on clock: any Clock<Duration>, _ work: @escaping @Sendable () async throws -> Value
    ) async throws -> Value {
        try await withTimeLimit(
            call.deadline?.remaining ?? .never, on: clock,
            timeout: { timeout(.totalTimeout, mayHaveBeenSent: true) }, work)
    }
}
