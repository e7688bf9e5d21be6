import RunnelCore

/// One run of a benchmark: opens its connections, starts its workers, and decides when it is over.
struct Run: Sendable {
    typealias Progress = (BenchmarkReport) -> Void

    /// How long before a set start the connections are opened. A server would close those that idle for long.
    private static let leadTime: Duration = .seconds(3)
    private static let progressInterval: Duration = .milliseconds(250)

    private let workload: Workload
    private let engine: Engine
    private let crew: Crew
    /// For `feed`, whose crew publishes.
    private let audience: Audience?
    private let figures: RunFigures
    private let shownAt = Locked(Duration.zero)

    private var benchmark: Benchmark { workload.benchmark }

    /// `benchmark` is normalized.
    init(_ benchmark: Benchmark, on client: Client) async throws {
        workload = try await Workload(benchmark, client: client)
        engine = Engine(of: workload)
        if let marks = workload.marks {
            audience = try await Audience(benchmark, client: client, marks: marks, on: engine)
        } else {
            audience = nil
        }
        crew = try await Crew(for: workload, on: engine, audience: audience)
        figures = crew.figures
    }

    func perform(progress: Progress) async throws -> BenchmarkReport {
        guard let audience else { return try await load(progress: progress) }
        var report = try await audience.whileListening(progress: { show(progress) }) {
            // With nobody to listen, publishing would measure nothing.
            guard audience.subscriberCount > 0, !Task.isCancelled else {
                return figures.report(at: .zero, isFinal: true)
            }
            return try await load(progress: progress)
        }
        audience.complete(&report)
        return report
    }

    private func load(progress: Progress) async throws -> BenchmarkReport {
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
        audience?.begin(schedule.period)
        let isClientLimited = await withTaskGroup(of: Void.self) { group in
            group.addTask { await crew.work(on: schedule) }
            defer { group.cancelAll() }
            return await watch(schedule, progress: progress)
        }
        let end = engine.now
        figures.add(schedule.backlog(at: end), at: end)
        await crew.close()
        var report = figures.report(at: end, isFinal: true)
        // Another clock does not move while this process works.
        report.isClientLimited = isClientLimited && workload.usesRealTime
        report.reachedWorkerLimit = crew.reachedWorkerLimit
        report.nextNumber = workload.chat?.nextNumber ?? benchmark.firstNumber + schedule.issuedCount
        return report
    }

    private func waitForStart(less lead: Duration) async {
        guard let seconds = benchmark.startTime?.timeIntervalSinceNow else { return }
        try? await engine.stopwatch.sleep(for: Duration(clampingSeconds: seconds) - lead)
    }

    /// Returns when the run is over, and says whether this process may have been its bottleneck.
    private func watch(_ schedule: Schedule, progress: Progress) async -> Bool {
        var first = ClientLoad(of: engine)
        var last: ClientLoad?
        while !Task.isCancelled {
            figures.endPeriodIfCountIsReached()
            let (now, period) = (engine.now, figures.period)
            if now < period.start { first = ClientLoad(of: engine) }
            if now >= period.end {
                last = last ?? ClientLoad(of: engine)
                if isSettled(schedule, at: now) || now >= period.end + period.grace { break }
            }
            show(progress)
            // Looking costs the workers nothing, unlike waking this task. It looks often only when the end may be near.
            let calm = benchmark.count == nil ? min(period.end - now, .milliseconds(100)) : .zero
            try? await Task.sleep(for: max(calm, .milliseconds(10)))
        }
        let threadCount = max(crew.threadCount, audience?.threadCount ?? 0)
        return (last ?? ClientLoad(of: engine)).isLimiting(since: first, threadCount: threadCount)
    }

    private func isSettled(_ schedule: Schedule, at now: Duration) -> Bool {
        schedule.isExhausted(at: now) && figures.settledCount == schedule.issuedCount
            && audience?.hasAll(of: figures.completedCount) != false
    }

    /// Passes on the report so far, if it is time for that.
    private func show(_ progress: Progress) {
        let now = engine.now
        guard now - shownAt.current >= Self.progressInterval else { return }
        shownAt.replace(with: now)
        var report = figures.report(at: now, isFinal: false)
        audience?.complete(&report)
        progress(report)
    }
}
