import RunnelCore

/// Follows a feed for a reader that only looks at each message, replays too, and keeps none.
///
/// While its task waits for a reply's next bytes, an engine on the same thread may lend them in its place. That spares
/// waking the task for each message.
package final class FeedWatcher: @unchecked Sendable {
    /// It ends the wait of the task, which then finds the feed's own ending.
    private struct Ended: Error {}

    /// Replays are only looked at, so few need to be known. Thousands of watchers would fill memory with more.
    private static let backlogLimit: Int = 16

    private let run: FeedRun
    private let source: any MessageSource
    private let inspect: (FeedMessage) -> Inspection
    /// Whether this connection's further messages can tell the machine nothing but the last event ID.
    package private(set) var isRoutine: Bool = false

    /// The feed must have no time limits, no end of its own and no saved position, and must not check for errors.
    package init<Element>(_ feed: Feed<Element>, readsJSON: Bool, inspect: @escaping (FeedMessage) -> Inspection) {
        var plan = feed.plan
        plan.backlogLimit = Self.backlogLimit
        run = plan.makeRun(processing: ProcessingOptions())
        run.machine.rules.lendsJSON = readsJSON
        source = run.source
        self.inspect = inspect
        // Only this object drives the run. A weak reference would move its retain count to another place in memory.
        run.willEndConnection = { [unowned self] in catchUp() }
    }

    /// The objects that each message needs.
    package var workingSet: [AnyObject] { [self, source] }

    /// Makes the first connection.
    package func open() async throws { _ = try await run.open() }

    /// Returns when the feed has ended by itself.
    package func watch() async throws {
        while try await run.refill() { lookAtMessages() }
    }

    /// Takes the next bytes of the reply. What it throws must become the failure of the reply.
    package func read(lent bytes: UnsafeRawBufferPointer) throws { try read(lent: source.batch(of: bytes)) }

    /// The same for a socket's next messages.
    package func read(lent batch: Batch) throws {
        // Among thousands, each machine has left the processor's caches by the next message.
        if isRoutine, batch.end == nil { return batch.forEachMessage { _ = inspect($0) } }
        run.reader.load(batch)
        lookAtMessages()
        if case .failed(let error) = run.reader.takeEnd() { throw error }
        if run.machine.isOver { throw Ended() }
        isRoutine = run.machine.needsOnlyEventIDs && !run.machine.readsJSON
    }

    private func lookAtMessages() {
        while run.reader.advance(&run.machine, inspect: inspect) { run.machine.markHandled() }
    }

    /// Even a batch without bytes has the last event ID.
    private func catchUp() {
        if isRoutine { run.machine.endBatch(source.batch(of: UnsafeRawBufferPointer(start: nil, count: 0))) }
        isRoutine = false
    }
}
