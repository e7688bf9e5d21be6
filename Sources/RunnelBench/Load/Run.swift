import RunnelCore

/// One run of a benchmark: opens its connections, starts its workers, and decides when it is over.
struct Run: Sendable {
    /// How long before a set start the connections are opened. A server would close those that idle for long.
    private static let leadTime: Duration = .seconds(3)
    private static let progressInterval: Duration = .milliseconds(250)

    private let benchmark: Benchmark
    private let engine: Engine
    private let crew: Crew
    private let figures: RunFigures

    init(_ benchmark: Benchmark, on client: Client) async throws {
        var benchmark = benchmark
        benchmark.rate = benchmark.rate.flatMap { $0 > 0 ? min($0, 1e9) : nil }
        benchmark.opensConnectionsAsNeeded = benchmark.opensConnectionsAsNeeded && benchmark.rate != nil
        benchmark.connections = max(1, benchmark.connections)
        benchmark.streams = max(1, benchmark.streams)
        self.benchmark = benchmark
        let workload = try await Workload(benchmark, client: client)
        engine = Engine(of: workload)
        crew = try await Crew(for: workload, on: engine)
        figures = crew.figures
    }

    func perform(progress: @escaping @Sendable (BenchmarkReport) -> Void) async throws -> BenchmarkReport {
        await waitForStart(less: Self.leadTime)
        do {
            try await crew.connect()
        } catch {
            await crew.close()
            throw error
        }
        await waitForStart(less: .zero)
        let schedule = Schedule(benchmark, now: engine.now)
        figures.begin(schedule.period)
        let isClientLimited = await withDiscardingTaskGroup { group in
            group.addTask { await crew.work(on: schedule) }
            defer { group.cancelAll() }
            return await watch(schedule, progress: progress)
        }
        let end = engine.now
        figures.add(schedule.backlog(at: end), at: end)
        await crew.close()
        var report = figures.report(at: end, isFinal: true)
        report.isClientLimited = isClientLimited
        report.nextNumber = benchmark.firstNumber + schedule.issuedCount
        return report
    }

    private func waitForStart(less lead: Duration) async {
        guard let seconds = benchmark.startTime?.timeIntervalSinceNow else { return }
        try? await engine.stopwatch.sleep(for: Duration(clampingSeconds: seconds) - lead)
    }

    /// Returns when the run is over, and says whether this process may have been its bottleneck.
    private func watch(_ schedule: Schedule, progress: (BenchmarkReport) -> Void) async -> Bool {
        var first = ClientLoad(of: engine)
        var last: ClientLoad?
        var shownAt = engine.now
        while !Task.isCancelled {
            figures.endPeriodIfCountIsReached()
            let (now, period) = (engine.now, figures.period)
            if now < period.start { first = ClientLoad(of: engine) }
            if now >= period.end {
                last = last ?? ClientLoad(of: engine)
                let isSettled = schedule.isExhausted(at: now) && figures.settledCount == schedule.issuedCount
                if isSettled || now >= period.end + period.grace { break }
            }
            if now - shownAt >= Self.progressInterval {
                shownAt = now
                progress(figures.report(at: now, isFinal: false))
            }
            // Looking costs the workers nothing, unlike waking this task. It looks often only when the end may be near.
            let calm = benchmark.count == nil ? min(period.end - now, .milliseconds(100)) : .zero
            try? await Task.sleep(for: max(calm, .milliseconds(10)))
        }
        return (last ?? ClientLoad(of: engine)).isLimiting(since: first, threadCount: crew.threadCount)
    }
}
