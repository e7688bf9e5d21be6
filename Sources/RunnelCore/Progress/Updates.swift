/// A job as a sequence of its updates. The loop starts the job, and leaving the loop cancels it.
///
/// The sequence ends once the job is complete. If the job fails, the loop throws.
public struct Updates<Element: Sendable>: AsyncSequence, Sendable {
    private let start: @Sendable () -> AsyncIterator

    /// `start` returns the job, and what gives its updates and then `nil` once it has ended.
    package init(
        _ start:
            @escaping @Sendable () -> (job: @Sendable () async throws -> Void, next: @Sendable () async -> Element?)
    ) {
        self.start = {
            let (job, next) = start()
            return AsyncIterator(task: Task(operation: job), take: next)
        }
    }

    /// Starts the job.
    public func makeAsyncIterator() -> AsyncIterator { start() }

    /// Owns the running job.
    public final class AsyncIterator: AsyncIteratorProtocol {
        private let task: Task<Void, any Error>
        private let take: @Sendable () async -> Element?

        fileprivate init(task: Task<Void, any Error>, take: @escaping @Sendable () async -> Element?) {
            self.task = task
            self.take = take
        }

        deinit { task.cancel() }

        /// The next update; `nil` once the job is complete.
        public func next() async throws -> Element? {
            if let update = await withTaskCancellationHandler(operation: take, onCancel: { [task] in task.cancel() }) {
                return update
            }
            // The job has saved its state by the time that the loop throws.
            try await task.value
            try Task.checkCancellation()
            return nil
        }
    }
}

extension Updates<TransferProgress> {
    /// The transfer never waits for the reader: one that falls behind skips byte counts, but not changes of phase.
    package init(
        reporting work:
            @escaping @Sendable (_ report: @escaping @Sendable (TransferProgress) -> Void) async throws -> Void
    ) {
        self.init {
            let queue = ProgressQueue()
            @Sendable func job() async throws {
                defer { queue.finish() }
                try await work(queue.post)
            }
            return (job, queue.next)
        }
    }
}
