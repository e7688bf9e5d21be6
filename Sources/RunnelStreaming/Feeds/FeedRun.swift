import RunnelCore

/// One reader's way through a feed. It drives a ``FeedMachine`` with a source's messages, and keeps the saved position
/// in step. It acts only while its reader waits. One task uses it at a time.
@usableFromInline
final class FeedRun: @unchecked Sendable {
    private enum Phase { case new, running, over }

    /// How much output is gathered before it is handed out, even while more is at hand.
    private static let chunkSize: Int = 256 << 10

    @exclusivity(unchecked) private(set) var coding: JSONCoding = .standard

    @exclusivity(unchecked) private var machine: FeedMachine
    @exclusivity(unchecked) private var reader: BatchReader = BatchReader()
    private let connections: FeedConnections
    private let position: StreamPosition?
    private let makeTimer: () -> StopTimer?
    @exclusivity(unchecked) private var timer: StopTimer?
    private var phase: Phase = .new

    init(_ plan: FeedPlan, processing: ProcessingOptions?) {
        let rules = plan.rules(processing: processing)
        machine = FeedMachine(rules)
        connections = FeedConnections(plan, rules: rules)
        position = plan.resumption?.position
        makeTimer = { [duration = plan.options.duration, clock = plan.clock] in
            duration.map { StopTimer(after: $0, on: clock) }
        }
    }

    var resumes: Bool { machine.rules.dropsReplays }

    /// Takes what was said after `response()` had started the run.
    func adopt(checksErrors: Bool?, processing: ProcessingOptions?) {
        if checksErrors == true { machine.rules.checksAnswers = true }
        machine.rules.processing = processing
    }

    // MARK: Handing out

    /// Finds the next message for which `make` makes an element. Returns `false` when `refill` is due.
    @usableFromInline
    func takeNext(_ make: (FeedMessage, _ position: inout String?, JSONCoding) throws -> Bool) throws -> Bool {
        try markHandled()
        // Asking about cancellation costs as much as the rest of this call, so it is not asked each time.
        guard reader.index & 15 != 0 || !Task.isCancelled, timer?.hasFired != true else { return false }
        let isTaken = reader.advance(&machine) { message in
            var inspection = Inspection(.unwanted)
            if try message.isOrdinary && make(message, &inspection.position, coding) { inspection.use = .wanted }
            return inspection
        }
        if isTaken { try stagePosition() }
        return isTaken
    }

    /// The events that are at hand. Without a position, they follow each other.
    func takeEvents() -> EventBatch? {
        var indices = reader.index..<reader.index
        while reader.advance(&machine, inspect: { Inspection($0.isOrdinary ? .wanted : .unwanted) }) {
            indices = indices.lowerBound..<reader.index
        }
        return indices.isEmpty ? nil : EventBatch(batch: reader.batch, indices: indices)
    }

    /// The output for the messages that are at hand; `nil` if they have brought nothing.
    func takeChunk(
        into output: inout [UInt8], by inspect: (FeedMessage, inout [UInt8]) throws -> Inspection
    ) throws -> FeedChunk? {
        // After a power cut, each message is looked for in the log before it is written.
        let limit = position?.isCatchingUp == true ? 1 : max(1, machine.rules.processing?.chunkLimit ?? 1)
        var (count, size, last) = (0, 0, 0)
        while count < limit, size < Self.chunkSize {
            let isTaken = reader.advance(&machine) { message in
                if output.count > size { output.removeLast(output.count - size) }
                return try inspect(message, &output)
            }
            guard isTaken else { break }
            (count, size, last) = (count + 1, output.count, reader.index - 1)
        }
        output.removeLast(output.count - size)
        let faults = machine.takeFaults()
        guard count > 0 else {
            return faults.isEmpty ? nil : FeedChunk(bytes: [], count: 0, type: "", position: "", faults: faults)
        }
        try stagePosition()
        let entry = reader.batch.entries[last]
        return FeedChunk(
            bytes: output, count: count, type: entry.type, position: machine.lastPosition ?? entry.id, faults: faults)
    }

    /// Moves the position past all that has been handed out.
    @inline(__always)
    func markHandled() throws {
        // What an earlier loop has left staged is not this one's to mark.
        guard machine.tally.pending > 0 else { return }
        machine.markHandled()
        try position?.markHandled()
    }

    @inline(__always)
    private func stagePosition() throws { try position?.move(to: machine.handledPlace, staging: machine.place) }

    // MARK: Reading on

    /// Waits until there is more to take. Returns `false` at the feed's end, or throws if that is no success.
    @usableFromInline
    func refill() async throws -> Bool {
        try await closingOnError {
            while try await isRunning() {
                if reader.hasMore { return true }
                if let end = reader.takeEnd() {
                    endConnection(end)
                } else {
                    try await attempt { run in
                        if !run.connections.isOpen { try await run.connect() }
                        run.reader.load(try await run.connections.source.next())
                    }
                }
            }
            return false
        }
    }

    /// Makes the first connection, and returns its head.
    func open() async throws -> ResponseHead {
        try await closingOnError {
            while try await isRunning(), !connections.isOpen { try await attempt { try await $0.connect() } }
            return connections.head ?? ResponseHead()
        }
    }

    /// Ends the run for a reader that has failed.
    func abandon() async {
        guard phase != .over else { return }
        phase = .over
        reader = BatchReader()
        try? await connections.close(after: nil)
    }

    /// Starts the run if it is new, saves its position, and gives its verdict if it has ended.
    private func isRunning() async throws -> Bool {
        guard phase != .over else { return false }
        try Task.checkCancellation()
        if phase == .new { try await start() }
        if timer?.hasFired == true { machine.end(endingAtTimeUp) }
        try position?.move(to: machine.place)
        guard let ending = machine.ending else { return true }
        phase = .over
        reader = BatchReader()
        do { try await connections.close(after: ending) } catch { machine.noteUndelivered(error) }
        try machine.verdict()
        return false
    }

    /// A feed that has not opened in its time has failed, unless a saved message has taken all of that time.
    private var endingAtTimeUp: FeedEnding {
        guard connections.hasTried || machine.tally.handled == 0 else { return .duration }
        return connections.failureToOpen.map(FeedEnding.lost) ?? .duration
    }

    private func start() async throws {
        phase = .running
        machine.rules.question = try await connections.prepare()
        let saved = try position?.begin(feed: connections.identity)
        reader.load(machine.start(at: saved ?? FeedPlace()))
        // Only now, so that a slow disk does not use up the time.
        timer = makeTimer()
    }

    private func connect() async throws {
        try await connections.waitIfDue()
        let position = machine.beginConnection(now: Date())
        let head = try await connections.open(from: position)
        machine.connectionOpened(contentType: head.headers.contentType)
        coding = connections.source.coding
    }

    /// Does some work of a connection, within the feed's duration. Its failure is the end of that connection.
    private func attempt(_ work: @escaping @Sendable (FeedRun) async throws -> Void) async throws {
        do {
            if let timer { try await timer.run { try await work(self) } } else { try await work(self) }
        } catch {
            try Task.checkCancellation()
            if timer?.hasFired != true || !(error is CancellationError) { endConnection(.failed(error)) }
        }
    }

    private func endConnection(_ end: Batch.End) {
        let mayRetry = connections.connectionEnded(end, hasProgressed: machine.takeProgress())
        machine.endConnection(end, mayRetry: mayRetry)
    }

    private func closingOnError<Value>(_ work: () async throws -> Value) async throws -> Value {
        do {
            return try await work()
        } catch {
            await abandon()
            throw error
        }
    }
}
