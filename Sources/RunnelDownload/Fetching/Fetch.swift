import RunnelCore

/// Drives a ``DownloadMachine``: runs its workers, and applies its decisions to a sink.
///
/// It lives on the download's disk queue. A chunk is judged and stored in one step there, so the machine and the sink
/// always agree, and a slow disk holds up nothing else.
actor Fetch {
    private static let tickInterval: Duration = .milliseconds(250)

    private let sources: [Source]
    private let sink: any DownloadSink
    private let context: DownloadContext
    private let stopwatch: Stopwatch
    private let outcome: Condition<Result<Void, any Error>?> = Condition(nil)
    private var machine: DownloadMachine
    private var call: Call
    private var checkFirstHead: (@Sendable (ResponseHead) throws -> Void)?
    /// Every task that is still running, by a number of its own; and the numbers of the workers' tasks.
    private var tasks: [Int: Task<Void, Never>] = [:]
    private var workerTasks: [Int: Int] = [:]
    private var taskCount: Int = 0

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    /// An error from `checkFirstHead` ends the fetch before the sink has changed.
    init(
        from sources: [Source], into sink: any DownloadSink, staleness: String?, hasChecksum: Bool,
        context: DownloadContext, checkFirstHead: (@Sendable (ResponseHead) throws -> Void)?
    ) throws {
        self.sources = sources
        self.sink = sink
        self.context = context
        self.checkFirstHead = checkFirstHead
        stopwatch = Stopwatch(context.clock)
        call = context.startCall()
        machine = DownloadMachine(
            sources: try sources.indices.map { try sources[$0].info(at: $0) }, contents: sink.contents,
            staleness: staleness, settings: context.options.settings(hasChecksum: hasChecksum, window: sink.window))
    }

    /// Why the sink's bytes cannot be used, if they have not been replaced.
    var staleness: String? { machine.staleness }

    /// Returns when the sink holds the whole file. Nothing of the fetch is running by then, nor after an error.
    func run() async throws {
        perform(machine.start(now: stopwatch.elapsed))
        do {
            try await outcome.wait { $0 != nil }
        } catch {
            finish(.failure(error))
        }
        for task in tasks.values { await task.value }
        try outcome.read { $0 }?.get()
    }

    // MARK: Actions

    private var hasEnded: Bool { outcome.read { $0 != nil } }

    /// `chunk` is what has just arrived, and where it belongs.
    private func perform(_ actions: [DownloadMachine.Action], chunk: (bytes: Data, offset: Int64)? = nil) {
        do {
            for action in actions where !hasEnded { try perform(action, chunk: chunk) }
        } catch {
            finish(.failure(error))
        }
    }

    private func perform(_ action: DownloadMachine.Action, chunk: (bytes: Data, offset: Int64)?) throws {
        switch action {
        case .send(let id, let index, let range):
            workerTasks[id] = start { [source = sources[index]] in await $0.work(as: id, from: source, range: range) }
        case .cancel(let id):
            workerTasks.removeValue(forKey: id).flatMap { tasks[$0] }?.cancel()
        case .begin(let provenance):
            try sink.begin(provenance)
            updateMeter()
        case .describe(let provenance):
            try sink.describe(provenance)
            updateMeter()
        case .write(let range):
            if let chunk { try sink.write(chunk.bytes.part(range, at: chunk.offset), at: range.lowerBound) }
        case .report(let phase, let reason):
            updateMeter()
            context.enter(phase, because: reason)
        case .startTicking:
            start { try await $0.tick() }
            if sink.window != nil { start { try await $0.followReader() } }
        case .waitToRetry(let error, let index, let hasProgressed):
            if hasProgressed { call.recordProgress() }
            start { [source = sources[index]] in try await $0.waitToRetry(after: error, from: source) }
        case .finish(let result):
            finish(result)
        }
    }

    private func updateMeter() {
        context.meter.withLock { [contents = machine.contents] meter in
            meter.completed = contents.held.count
            meter.total = contents.provenance?.version.size
        }
    }

    /// Starts a task whose failure ends the fetch. Returns its number.
    @discardableResult
    private func start(_ work: @escaping @Sendable (Fetch) async throws -> Void) -> Int {
        taskCount += 1
        tasks[taskCount] = Task { [number = taskCount] in
            do { try await work(self) } catch { finish(.failure(error)) }
            tasks[number] = nil
        }
        return taskCount
    }

    /// Only the first outcome counts.
    private func finish(_ result: Result<Void, any Error>) {
        outcome.update { $0 = $0 ?? result }
        for task in tasks.values { task.cancel() }
    }

    // MARK: A worker

    private nonisolated func work(as id: Int, from source: Source, range: RangeRequest?) async {
        do {
            let reply = try await source.send(range)
            defer { reply.body.discard() }
            guard try await accept(reply.head, as: id) else { return }
            try await context.queue.keepingToThread {
                for try await chunk in reply.body {
                    guard let position = try await store(chunk, as: id) else { return }
                    try await sink.waitForRoom(at: position)
                }
                await end(id, with: nil)
            }
        } catch {
            await end(id, with: error)
        }
    }

    /// Returns whether the reply's body is wanted.
    private func accept(_ head: ResponseHead, as id: Int) throws -> Bool {
        guard !hasEnded else { return false }
        if head.status.isSuccess { try checkFirstHead.moveOut()?(head) }
        perform(machine.receive(head, from: id, now: stopwatch.elapsed))
        return !hasEnded && machine.position(of: id) != nil
    }

    /// Returns where the worker's next chunk belongs; `nil` if that is not wanted.
    private func store(_ chunk: Data, as id: Int) throws -> Int64? {
        guard !hasEnded, let offset = machine.position(of: id) else { return nil }
        let matches = try machine.heldParts(ofNext: chunk.count, from: id).allSatisfy {
            try sink.matches(chunk.part($0, at: offset), at: $0.lowerBound)
        }
        let actions = machine.receive(
            byteCount: chunk.count, matchingHeldParts: matches, from: id, now: stopwatch.elapsed)
        if matches { context.meter.withLock { $0.advance(by: chunk.count, to: machine.contents.held.count) } }
        perform(actions, chunk: (chunk, offset))
        return hasEnded ? nil : machine.position(of: id)
    }

    private func end(_ id: Int, with error: (any Error)?) {
        if !hasEnded { perform(machine.end(id, with: error, now: stopwatch.elapsed)) }
    }

    // MARK: Waiting

    private func waitToRetry(after error: HTTPError, from source: Source) async throws {
        // The machine sends nothing meanwhile, so nothing else needs the call.
        var waiting = call
        try await context.waitToRetry(after: error, from: source, call: &waiting)
        call = waiting
        perform(machine.retry(now: stopwatch.elapsed))
    }

    private func tick() async throws {
        while !hasEnded {
            try await stopwatch.sleep(for: Self.tickInterval)
            perform(machine.tick(now: stopwatch.elapsed))
        }
    }

    private func followReader() async throws {
        var windowEnd: Int64 = 0
        while !hasEnded {
            windowEnd = try await sink.waitForRoom(at: windowEnd)
            perform(machine.extendWindow(to: windowEnd, now: stopwatch.elapsed))
        }
    }
}
