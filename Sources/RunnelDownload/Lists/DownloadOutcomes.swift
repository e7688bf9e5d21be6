import RunnelCore

/// A list of downloads as a sequence of their outcomes, each as soon as it is known.
///
/// The loop starts the downloads, and leaving it pauses them. A download that fails is an outcome like any other, so the
/// loop throws only when its task is cancelled.
public struct DownloadOutcomes: AsyncSequence, Sendable {
    let run: @Sendable (_ completion: ([DownloadOutcome]) async throws -> Void) async throws -> Void

    /// Starts the downloads.
    public func makeAsyncIterator() -> AsyncIterator {
        let outcomes = Channel<DownloadOutcome>(limit: 1)
        let task = Task { [run] in
            do {
                try await run { batch in
                    outcomes.send(batch)
                    try await outcomes.waitForRoom()
                }
                outcomes.finish(with: .success(()))
            } catch {
                outcomes.finish(with: .failure(error))
            }
        }
        return AsyncIterator(outcomes: outcomes, task: task)
    }

    /// Owns the running downloads.
    public final class AsyncIterator: AsyncIteratorProtocol {
        private let outcomes: Channel<DownloadOutcome>
        private let task: Task<Void, Never>

        fileprivate init(outcomes: Channel<DownloadOutcome>, task: Task<Void, Never>) {
            self.outcomes = outcomes
            self.task = task
        }

        deinit { task.cancel() }

        /// The next outcome; `nil` once each item has had one.
        public func next() async throws -> DownloadOutcome? {
            do {
                return try await outcomes.receive()
            } catch {
                // Their journals are saved by the time that the loop throws.
                task.cancel()
                await task.value
                throw error
            }
        }
    }
}
