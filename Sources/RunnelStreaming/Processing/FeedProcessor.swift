import RunnelCore

/// Gathers the output for a run's messages, and hands it to a handler. One task uses it at a time.
final class FeedProcessor: @unchecked Sendable {
    typealias Inspect = (FeedMessage, _ output: inout [UInt8]) throws -> Inspection

    /// Without batches, how much output is gathered before it is handed out, even while more is at hand.
    private static let chunkSize: Int = 256 << 10

    private let run: FeedRun
    private let options: ProcessingOptions
    @exclusivity(unchecked) private var held = HeldBatch()
    private var plan: BatchPlan

    init(_ run: FeedRun, options: ProcessingOptions) {
        self.run = run
        self.options = options
        plan = BatchPlan(retries: options.batches?.retries ?? 0, keepsDeadLetters: options.onDeadLetter != nil)
    }

    var coding: JSONCoding { run.coding }
    /// Whether the reader has had enough before the stream's own end.
    var hasEndedAtLimit: Bool { run.machine.ending?.isLimit == true }

    /// `didTake` is told the place in its batch of each message that is handed out, just after its inspection.
    func run(
        isolation: isolated (any Actor)? = #isolation, inspect: Inspect, didTake: (Int) -> Void = { _ in },
        handle: (FeedChunk) async throws -> Void
    ) async throws {
        do {
            while try await run.refill(holdingUntil: due) {
                gather(by: inspect, didTake: didTake)
                for letter in run.machine.takeDeadLetters() {
                    try await options.onDeadLetter?(letter)
                    run.machine.noteDeadLetterKept()
                }
                let faults = run.machine.takeFaults()
                if options.batches == nil, held.count > 0 {
                    try await pass(with: faults, to: handle)
                } else if !faults.isEmpty {
                    try await handle(FeedChunk(bytes: [], type: "", position: "", faults: faults, range: 0..<0))
                }
                if let batches = options.batches, isReady(for: batches) { try await deliver(by: batches, to: handle) }
            }
        } catch {
            await run.abandon()
            throw error
        }
    }

    /// When the messages that are held must be handed out.
    private var due: Duration? { held.since.map { $0 + (options.batches?.wait ?? .zero).clamped } }

    private func isReady(for batches: BatchOptions) -> Bool {
        guard let due else { return false }
        return held.isFull || held.count >= batches.size || run.machine.isOver || run.stopwatch.elapsed >= due
    }

    /// Takes the messages that are at hand.
    private func gather(by inspect: Inspect, didTake: (Int) -> Void) {
        let hasBatches = options.batches != nil
        // After a power cut, each message is looked for in the log before it is written.
        let limit = run.position?.isCatchingUp == true ? 1 : max(1, options.batches?.size ?? .max)
        let keepsCopies = hasBatches && options.onDeadLetter != nil
        var lastIndex: Int?
        var messageSize = 0
        while held.count < limit, hasBatches || held.size < Self.chunkSize {
            let isTaken = run.reader.advance(&run.machine) { message in
                held.dropLooseOutput()
                let inspection = try inspect(message, &held.output)
                messageSize = message.data.count
                guard hasBatches, inspection.isWanted, !held.hasRoom(forMessageOf: messageSize) else {
                    return inspection
                }
                held.isFull = true
                throw FeedMachine.Postponement()
            }
            guard isTaken else { break }
            didTake(held.count)
            held.add(messageOf: messageSize)
            lastIndex = run.reader.index - 1
            if keepsCopies { held.keepCopy(run.reader.copyOfLast(at: position(ofEntry: run.reader.index - 1))) }
        }
        held.dropLooseOutput()
        guard let lastIndex else { return }
        held.last = (run.reader.batch.entries[lastIndex].type, position(ofEntry: lastIndex))
        held.since = held.since ?? run.stopwatch.elapsed
        if run.position?.isCatchingUp == true { held.isFull = true }
    }

    private func position(ofEntry index: Int) -> String {
        run.machine.lastPosition ?? run.reader.batch.entries[index].id
    }

    // MARK: Handing out

    private func pass(
        with faults: [StreamError], isolation: isolated (any Actor)? = #isolation,
        to handle: (FeedChunk) async throws -> Void
    ) async throws {
        try run.stagePosition()
        try await handle(held.chunk(0..<held.count, faults: faults))
        try run.markHandled()
        held.removeAll()
    }

    private func deliver(
        by batches: BatchOptions, isolation: isolated (any Actor)? = #isolation,
        to handle: (FeedChunk) async throws -> Void
    ) async throws {
        try run.stagePosition()
        try await run.position?.save()
        plan.begin(count: held.count)
        do {
            while let part = plan.part {
                do {
                    try await handle(held.chunk(part))
                    plan.succeed()
                    run.machine.settle(part.count, asDeadLetters: false)
                } catch {
                    try await recover(from: error, in: part, by: batches)
                }
                run.publish()
            }
        } catch {
            keepProgress()
            throw error
        }
        held.removeAll()
        try run.position?.markHandled()
        try await run.position?.save()
    }

    private func recover(from error: any Error, in part: Range<Int>, by batches: BatchOptions) async throws {
        // A handler that was cut short says nothing of its messages.
        try Task.checkCancellation()
        switch plan.fail() {
        case .retry(let earlierCount):
            let delay = batches.backoff.delay(after: earlierCount)
            batches.onRetry?(error, delay)
            try await run.stopwatch.sleep(for: delay)
        case .halve:
            break
        case .keepAsDeadLetter:
            try await options.onDeadLetter?(DeadLetter(held.copies[part.lowerBound].message, reason: "\(error)"))
            plan.skip()
            run.machine.settle(1, asDeadLetters: true)
        case .giveUp:
            throw error
        case .blameHandler:
            let reason =
                "The handler has failed on more than \(BatchPlan.deadLettersInARow) messages in a row, so it seems broken itself."
            throw StreamError(.brokenHandler, reason, serverMessage: "\(error)")
        }
    }

    /// Sees to it that a later run repeats nothing of a batch that has been dealt with in part.
    private func keepProgress() {
        guard let next = plan.part?.lowerBound, next > 0 else { return }
        run.machine.leave(unhandled: held.copies[next...].map(\.message))
        // The failure that has come first is the one to report.
        try? run.stagePosition()
    }
}
