import RunnelCore

/// The workers of a run, each on its connection and its I/O thread. Only one task at a time uses it.
final class Crew: @unchecked Sendable {
    /// The most operations at once that a rate starts by itself, which bounds the memory when a server falls behind.
    private static let ownWorkerLimit: Int = 20_000
    static let workerLimit: Int = 1_000_000

    let figures: RunFigures
    let threadCount: Int

    private let workload: Workload
    private let engine: Engine
    private let fastPath: FastPath?
    private let connectionCount: Int
    /// How many workers share a connection.
    private var streams: Int
    private var workers: [any Worker] = []
    private var lines: [Line] = []

    init(for workload: Workload, on engine: Engine, audience: Audience?) async throws {
        let benchmark = workload.benchmark
        let mostAtOnce = max(1, benchmark.warmup > .zero ? .max : benchmark.count ?? .max)
        streams = min(benchmark.streams, mostAtOnce)
        let subscribers = audience == nil ? 0 : benchmark.connections
        let asNeeded = min(Self.ownWorkerLimit, ProcessLimits.mostConnections - subscribers)
        connectionCount = max(1, min(benchmark.opensConnectionsAsNeeded ? asNeeded : benchmark.connections, mostAtOnce))
        try ProcessLimits.allowConnections(connectionCount + subscribers)
        guard benchmark.opensConnectionsAsNeeded || streams <= Self.workerLimit / connectionCount else {
            throw HTTPError.invalidRequest("A run may have \(Self.workerLimit) operations at once at most.")
        }
        ProcessLimits.makeRoom(forConnections: connectionCount + subscribers)
        threadCount = min(engine.threadCount, connectionCount)

        let choice = try await FastPath.choose(for: workload, on: engine)
        fastPath = choice.path
        var target = workload.client.located(benchmark.request).target
        let goals = Goals(of: benchmark)?.summary
        let chat = ([benchmark.chat.summary] + (goals.map { [$0] } ?? [])).joined(separator: ", ")
        target.userInfo = nil
        target.query = nil
        var settings = BenchmarkReport.Settings(
            url: target.text, chat: workload.kind == .chat ? chat : nil, goals: workload.kind == .chat ? nil : goals,
            connections: benchmark.opensConnectionsAsNeeded ? nil : benchmark.connections, streams: benchmark.streams,
            rate: benchmark.rate, threads: threadCount)
        settings.ordinaryClientReason = choice.obstacle
        if benchmark.streams > 1, fastPath == nil {
            throw BenchmarkError.cannotMultiplex(because: settings.ordinaryClientReason ?? "a WebSocket uses HTTP/1.1")
        }
        figures = RunFigures(workload, settings: settings, audience: audience)
        self.workload = workload
        self.engine = engine
    }

    /// Opens the connections, for as long as one may take. One that fails is tried again by its first operation.
    func connect() async throws {
        let benchmark = workload.benchmark
        // Even then one is opened if the server must be asked whether it multiplexes.
        let count = benchmark.opensConnectionsAsNeeded ? (benchmark.streams > 1 ? 1 : 0) : connectionCount
        while workers.count < count { addWorker() }
        do {
            try await withTimeLimit(
                workload.request.options.connectLimit, on: ContinuousClock(), timeout: CancellationError.init
            ) {
                await self.fastPath?.prepare()
                try await self.forEachWorker { try await $0.connect() }
            }
        } catch is CancellationError {
            return
        }
        // A worker beyond the server's limit would only take the place of one on another connection.
        if benchmark.opensConnectionsAsNeeded, let limit = lines.first?.streamLimit {
            streams = min(streams, max(1, limit))
        }
    }

    /// Returns when the workers have run out of operations, or have been cancelled.
    func work(on schedule: Schedule) async {
        try? await withThrowingDiscardingTaskGroup { group in
            var shortages = schedule.shortages.makeAsyncIterator()
            for number in 0..<mostWorkers {
                if number >= schedule.firstWorkerCount ?? .max, await shortages.next() == nil { break }
                if number == workers.count { addWorker() }
                try await start(worker: number, in: &group) { await $0.run(on: schedule) }
            }
        }
    }

    func close() async {
        try? await forEachWorker { await $0.close() }
        await fastPath?.finish()
    }

    /// How many workers a rate has got, if it can have no more.
    var reachedWorkerLimit: Int? {
        workload.benchmark.opensConnectionsAsNeeded && workers.count == mostWorkers ? mostWorkers : nil
    }

    private var mostWorkers: Int {
        guard workload.benchmark.opensConnectionsAsNeeded else { return connectionCount * streams }
        return min(connectionCount * min(streams, Self.ownWorkerLimit), Self.ownWorkerLimit)
    }

    /// A fixed number of connections are loaded evenly. Otherwise each is filled before the next is opened.
    private func place(ofWorker number: Int) -> (line: Int, stream: Int, thread: Int) {
        let (line, stream) =
            workload.benchmark.opensConnectionsAsNeeded
            ? (number / streams, number % streams) : (number % connectionCount, number / connectionCount)
        return (line, stream, line % threadCount)
    }

    private func addWorker() {
        let place = place(ofWorker: workers.count)
        let tally = figures.tally(onThread: place.thread)
        guard workload.kind != .ws else { return workers.append(SocketWorker(workload, on: engine, tally: tally)) }
        if let fastPath, place.line == lines.count {
            lines.append(Line(fastPath, tally: tally, streamLimit: lines.first?.streamLimit))
        }
        let seat = fastPath == nil ? nil : (line: lines[place.line], number: place.stream)
        workers.append(RequestWorker(workload, on: engine, tally: tally, seat: seat))
    }

    private func forEachWorker(_ body: @escaping @Sendable (any Worker) async throws -> Void) async throws {
        try await withThrowingDiscardingTaskGroup { group in
            for number in workers.indices { try await start(worker: number, in: &group, body) }
        }
    }

    private func start(
        worker number: Int, in group: inout Engine.Tasks, _ body: @escaping @Sendable (any Worker) async throws -> Void
    ) async throws {
        let work: @Sendable () async throws -> Void = { [worker = workers[number]] in try await body(worker) }
        // The ordinary client's large transfers would keep an I/O thread from its sockets.
        guard fastPath != nil || workload.kind != .download && workload.kind != .upload else {
            return group.addTask(operation: work)
        }
        try await engine.start(onThread: place(ofWorker: number).thread, in: &group, work)
    }
}
