import RunnelCore

/// A feed's events, a batch at a time. See ``Feed/batches``.
public struct EventBatches: AsyncSequence, Sendable {
    fileprivate let feed: Feed<ServerSentEvent>

    /// Starts the stream.
    public func makeAsyncIterator() -> AsyncIterator {
        let events = feed.makeAsyncIterator()
        return AsyncIterator(events: events, lendsBytes: feed.isVerbatim && !events.run.resumes)
    }

    /// Reads what has arrived since the last call.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var events: Feed<ServerSentEvent>.AsyncIterator
        /// Otherwise each event has to pass a closure or a position first.
        fileprivate let lendsBytes: Bool

        /// The next batch, or `nil` once the stream is complete.
        public mutating func next() async throws -> EventBatch? {
            guard lendsBytes else { return try await events.next().map(EventBatch.init(only:)) }
            try events.run.markHandled()
            while try await events.run.refill() {
                if let batch = events.run.takeEvents() { return batch }
            }
            return nil
        }
    }
}

extension Feed where Element == ServerSentEvent {
    /// The same events, in batches that lend their bytes. This is the fastest way to read a busy feed.
    ///
    /// ```swift
    /// var size = 0
    /// for try await batch in client.events(for: request).batches {
    ///     batch.forEachEvent { type, id, data in size += data.count }
    /// }
    /// ```
    ///
    /// A batch holds what has arrived, so no event waits for others. After `resuming` each batch has one event, so that
    /// the position moves only past events that your loop has handled.
    public var batches: EventBatches { EventBatches(feed: self) }
}
