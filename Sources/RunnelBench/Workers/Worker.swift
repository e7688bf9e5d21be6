/// Performs one operation after another. Only one task at a time uses it, always on the same I/O thread.
protocol Worker: AnyObject, Sendable {
    /// Opens its connection before the run. It throws only for what makes the whole run pointless.
    func connect() async throws

    /// Returns when `schedule` has no more operations, or the task is cancelled.
    func run(on schedule: Schedule) async

    func close() async
}
