import RunnelCore

/// One reader's way through a feed. It drives a ``FeedMachine`` with a source's messages, and keeps the saved position
/// in step. One task uses it at a time.
@usableFromInline
final class FeedRun: @unchecked Sendable {
    private enum Phase { case new, running, over }

    /// What a step of the connections has brought.
    private enum Arrival: Sendable {
        case waited
        case opened(ResponseHead)
        case batch(Batch)
    }

    @exclusivity(unchecked) private(set) var coding: JSONCoding = .standard
    @exclusivity(unchecked) var machine: FeedMachine
    @exclusivity(unchecked) var reader: BatchReader = BatchReader()
    let position: StreamPosition?
    let stopwatch: Stopwatch
    var willEndConnection: (() -> Void)?

    /// While the errand runs, it alone uses them.
    private let connections: FeedConnections
    private let errand: Errand<Arrival>
    private let monitor: FeedMonitor?
    private let peer: String
    @exclusivity(unchecked) private var times: FeedTimes
    private var phase: Phase = .new
    private var isOpen: Bool = false

    init(_ plan: FeedPlan, processing: ProcessingOptions?) {
        let rules = plan.rules(processing: processing)
        machine = FeedMachine(rules)
        connections = FeedConnections(plan, rules: rules)
        position = plan.resumption?.position
        stopwatch = Stopwatch(plan.clock)
        errand = Errand(on: stopwatch)
        monitor = plan.options.monitor
        peer = plan.request?.target.peer ?? "the input"
        times = FeedTimes(plan.options)
    }

    var source: any MessageSource { connections.source }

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
        guard reader.index & 15 != 0 || !Task.isCancelled, !isTimeUp else { return false }
        let isTaken = reader.advance(&machine) { message in
            var inspection = Inspection(.unwanted)
            if try message.isContent && make(message, &inspection.position, coding) { inspection.use = .wanted }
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

    /// Moves the position past all that has been handed out.
    @inline(__always)
    func markHandled() throws {
        // What an earlier loop has left staged is not this one's to mark.
        guard machine.tally.pending > 0 else { return }
        machine.markHandled()
        try position?.markHandled()
    }

    /// Moves the position as far as the pending messages allow, and readies its move past them.
    @inline(__always)
    func stagePosition() throws {
        try position?.move(to: machine.handledPlace, staging: machine.place)
        publish()
    }

    @inline(__always)
    func publish() { monitor?.note(machine.tally, position: machine.tally.pending == 0 ? machine.place.position : nil) }

    // MARK: Reading on

    /// Waits until there is more to take. Returns `false` at the feed's end, or throws if that is no success.
    @usableFromInline
    func refill() async throws -> Bool { try await refill(holdingUntil: nil) }

    /// A reader that holds pending messages says when they are due. It gets `true` then too, and at the feed's end.
    func refill(holdingUntil due: Duration?) async throws -> Bool {
        try await closingOnError {
            if times.hasLimit {
                times.noteOutput(
                    handedOut: machine.handedOutCount, pending: machine.tally.pending, at: stopwatch.elapsed)
            }
            while try await isRunning(isHolding: due != nil) {
                if reader.hasMore || machine.isOver { return true }
                if let due, stopwatch.elapsed >= due { return true }
                try await moveOn(until: due ?? .never)
            }
            return false
        }
    }

    /// Makes the first connection, and returns its head.
    func open() async throws -> ResponseHead {
        try await closingOnError {
            while try await isRunning(isHolding: false), !isOpen { try await moveOn(until: .never) }
            return connections.head ?? ResponseHead()
        }
    }

    /// Ends the run for a reader that has failed.
    func abandon() async {
        guard phase != .over else { return }
        try? await close(after: nil)
    }

    private var isTimeUp: Bool { times.end < .never && stopwatch.elapsed >= times.end }

    /// Starts the run if it is new, saves its position, and gives its verdict if it has ended and nothing is held.
    private func isRunning(isHolding: Bool) async throws -> Bool {
        guard phase != .over else { return false }
        try Task.checkCancellation()
        if phase == .new { try await start() }
        if isTimeUp, !machine.isOver { await endAtTimeUp() }
        try position?.move(to: isHolding ? machine.handledPlace : machine.place)
        publish()
        guard let ending = machine.ending, !isHolding else { return true }
        do { try await close(after: ending) } catch { machine.noteUndelivered(error) }
        try machine.verdict()
        return false
    }

    /// A feed that has not opened in its time has failed, unless a saved message has taken all of that time.
    private func endAtTimeUp() async {
        if case .failure(let error) = await errand.cancel(), !(error is CancellationError) {
            endConnection(.failed(error))
        }
        let failure = connections.hasTried || machine.handedOutCount == 0 ? connections.failureToOpen : nil
        machine.end(failure.map(FeedEnding.lost) ?? .duration)
    }

    private func start() async throws {
        phase = .running
        machine.rules.question = try await connections.prepare()
        let saved = try position?.begin(feed: connections.identity)
        reader.load(machine.start(at: saved ?? FeedPlace()))
        // Only now, so that a slow disk does not use up the time.
        times.start(at: stopwatch.elapsed)
    }

    private func close(after ending: FeedEnding?) async throws {
        phase = .over
        reader = BatchReader()
        // After a failure, the machine may be ahead of what has been dealt with.
        monitor?.note(machine.tally, position: nil)
        _ = await errand.cancel()
        try await connections.close(after: ending)
    }

    /// Ends the connection, or takes its next step. One that is still under way at a deadline goes on meanwhile.
    private func moveOn(until due: Duration) async throws {
        if let end = reader.takeEnd() { return endConnection(end) }
        guard times.hasLimit || due < .never || errand.isRunning else {
            do { take(try await nextStep()()) } catch { try fail(with: error) }
            return
        }
        let staleAt = isOpen ? times.staleAt : .never
        guard stopwatch.elapsed < staleAt else { return await dropStaleConnection() }
        if !errand.isRunning { errand.start(nextStep()) }
        guard let result = try await errand.result(by: min(due, times.end, staleAt)) else { return }
        do { take(try result.get()) } catch { try fail(with: error) }
    }

    private func nextStep() -> @Sendable () async throws -> Arrival {
        if isOpen { return { .batch(try await self.connections.source.next()) } }
        guard !connections.mustWait else {
            return {
                try await self.connections.wait()
                return .waited
            }
        }
        let position = machine.beginConnection(now: Date())
        return { .opened(try await self.connections.open(from: position)) }
    }

    private func take(_ arrival: Arrival) {
        switch arrival {
        case .waited:
            break
        case .opened(let head):
            isOpen = true
            machine.connectionOpened(contentType: head.headers.contentType)
            coding = connections.source.coding
            times.connectionOpened(at: stopwatch.elapsed)
        case .batch(let batch):
            reader.load(batch)
        }
    }

    /// A step's failure is the end of its connection.
    private func fail(with error: any Error) throws {
        try Task.checkCancellation()
        endConnection(.failed(error))
    }

    /// What has only just come is still read.
    private func dropStaleConnection() async {
        var last = Batch()
        if case .success(.batch(let batch)) = await errand.cancel() { last = batch }
        await connections.source.disconnect()
        last.end = last.end ?? .failed(times.staleError(from: peer))
        guard last.count == 0, let end = last.end else { return reader.load(last) }
        endConnection(end)
    }

    private func endConnection(_ end: Batch.End) {
        willEndConnection?()
        isOpen = false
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
