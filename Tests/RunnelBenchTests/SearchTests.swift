import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

struct SearchTests {
    /// Runs a search to its end. `outcome` says whether a load passes, and whether the client limits it.
    private func trials(of search: LoadSearch, _ outcome: (Double) -> (Bool, Bool)) -> [LoadSearch.Trial] {
        var trials: [LoadSearch.Trial] = []
        while let load = search.nextLoad(after: trials), trials.count < 100 {
            let (hasPassed, isLimited) = outcome(load)
            trials.append(.init(load: load, hasPassed: hasPassed, isClientLimited: isLimited))
        }
        return trials
    }

    // MARK: The choice of loads

    @Test(
        arguments: [
            (LoadSearch.Unit.connections, 1, 6, [1, 2, 4, 8, 6, 7]), (.connections, 7, 2, [7, 3, 1, 2]),
            (.connections, 5, 0, [5, 2, 1]), (.connections, 100, 150, [100, 200, 150, 175, 162, 156]),
            (.rate, 400, 100, [400, 200, 100, 150, 125, 112.5, 106.25, 103.125]), (.rate, 3, 0, [3, 1.5, 1]),
            (.rate, 300, 9999, [300, 600, 1000]),
        ] as [(LoadSearch.Unit, Double, Double, [Double])])
    func itDoublesOrHalvesAndThenBisects(unit: LoadSearch.Unit, start: Double, limit: Double, loads: [Double]) {
        let search = LoadSearch(unit, from: start, within: 1...1000)
        let trials = trials(of: search) { ($0 <= limit, false) }
        #expect(trials.map(\.load) == loads)
        #expect(search.result(of: trials)?.load == (limit == 0 ? nil : min(limit, 1000)))
        #expect(search.result(of: trials)?.isLowerBound == (limit == 0 ? nil : limit > 1000))
    }

    @Test(
        arguments: [(10, 99, [10, 20, 40], 40), (10, 30, [10, 20, 40], 20), (80, 30, [80, 40, 20], 20)]
            as [(Double, Double, [Double], Double)])
    func aClientAtItsLimitEndsItWithALowerBound(start: Double, limit: Double, loads: [Double], found: Double) throws {
        let search = LoadSearch(.rate, from: start, within: 1...1000)
        let trials = trials(of: search) { ($0 <= limit, $0 > 30) }
        let result = try #require(search.result(of: trials))
        #expect(trials.map(\.load) == loads && result == (found, true))
    }

    /// Each trial has 20 operations, and `misses` of them are late.
    @Test(arguments: [([0, 1, 0, 9], [1, 2, 2, 4], 2), ([0, 1, 1], [1, 2, 2], 1), ([0, 2], [1, 2], 1)])
    func aTrialWithOneMissIsRepeatedOnce(misses: [Int], loads: [Int], found: Int) throws {
        let goals = try #require(Goals(of: Benchmark(.http) { $0.latencyGoal = .seconds(1) }))
        var capacity = Capacity(
            LoadSearch(.connections, from: 1, within: 1...4), goals: goals, attainment: 0.99, kind: .http)
        for count in misses {
            let load = try #require(capacity.search.nextLoad(after: capacity.trials))
            var report = BenchmarkReport(kind: .http, settings: BenchmarkReport.Settings(connections: Int(load)))
            (report.total.completed, report.goodCount) = (20, 20 - count)
            capacity.add(report)
        }
        #expect(capacity.runs.map(\.settings.connections) == loads && capacity.found == Double(found))
        #expect(capacity.foundRun?.goodCount == 20)
        #expect(capacity.search.nextLoad(after: capacity.trials) == (found == 1 ? nil : 3))
    }

    // MARK: A simulated server

    /// One trial against four workers that carry 100 operations a second, by the real schedule and the real ledger.
    private func simulate(_ benchmark: Benchmark, variesService: Bool, random: inout SeededRandom) -> BenchmarkReport {
        var blank = BenchmarkReport(kind: .http, settings: BenchmarkReport.Settings(rate: benchmark.rate))
        blank.goodCount = 0
        let schedule = Schedule(benchmark, now: .zero)
        var ledger = Ledger(for: benchmark, blank: blank)
        ledger.period = schedule.period
        var freeAt = [Duration](repeating: .zero, count: 4)
        while let slot = schedule.next(at: .zero), let due = slot.due {
            let service = Duration.milliseconds(variesService ? random.number(10...70) : 40)
            let end = max(due, freeAt.removeFirst()) + service
            freeAt.insert(end, at: freeAt.firstIndex { $0 > end } ?? freeAt.count)
            var operation = OpenOperation(slot, entry: 0, at: due)
            _ = ledger.succeed(&operation, answer: nil, at: end)
        }
        ledger.report.elapsed = schedule.period.end
        return ledger.report
    }

    /// The goal is so generous that only the growth of the queue can end the search.
    @Test(arguments: [Benchmark.Arrivals.even, .poisson], [false, true])
    func aKnownCapacityIsFoundWithinATenth(arrivals: Benchmark.Arrivals, variesService: Bool) throws {
        for seed in 1...(arrivals == .even ? 2 : 12) {
            var random = SeededRandom(seed: -seed)
            var benchmark = Benchmark(.http) {
                ($0.arrivals, $0.seed, $0.duration, $0.latencyGoal) = (arrivals, seed << 8, .seconds(30), .seconds(600))
            }
            let search = LoadSearch(.rate, from: Double(random.number(40...160)), within: 1...1000)
            var capacity = Capacity(search, goals: try #require(Goals(of: benchmark)), attainment: 0.99, kind: .http)
            while let rate = search.nextLoad(after: capacity.trials) {
                benchmark.rate = rate
                capacity.add(simulate(benchmark, variesService: variesService, random: &random))
                benchmark.seed? += 1
            }
            #expect((90...110).contains(capacity.found ?? 0) && !capacity.isLowerBound, "seed \(seed)")
            #expect(capacity.outcomes.contains(.growingQueue))
        }
    }

    @Test(
        arguments: [
            ([1, 2, 3], 0, true), ([1, 1, 9], 0, false), ([1, 9, 9], 0, false), ([1, 1.1, 1.2], 0, false),
            ([9, 10, 11], 8, false),
        ] as [([Double], Double, Bool)])
    func onlyASteadyRiseBeyondTheSpreadIsAGrowingQueue(means: [Double], spread: Double, isGrowing: Bool) {
        let period = Period(of: Benchmark(.http) { $0.duration = .seconds(30) }, now: .zero)
        var trend = LatencyTrend()
        for second in 0..<30 {
            let latency = means[second / 10] + (second % 2 == 0 ? spread : -spread)
            trend.add(.seconds(latency), dueAt: .seconds(second), in: period)
        }
        #expect(trend.keepsRising(over: .seconds(30)) == isGrowing)
    }

    @Test(arguments: 1...3)
    func randomArrivalsAreAsManyAsTheRateGivesAfterAWarmupToo(seed: Int) {
        let benchmark = Benchmark(.http) {
            ($0.rate, $0.arrivals, $0.seed, $0.warmup, $0.duration) = (2.5, .poisson, seed, .seconds(2), .seconds(8))
        }
        let schedule = Schedule(benchmark, now: .seconds(1))
        let slots = Array(AnyIterator { schedule.next(at: .zero) })
        #expect(slots.map(\.isMeasured) == (0..<25).map { $0 >= 5 })
        #expect(zip(slots, slots.dropFirst()).allSatisfy { $0.due ?? .never <= $1.due ?? .zero })
    }

    // MARK: A real one

    /// Each request takes a second of the clock, so a trial of three seconds has three in a row.
    private func search(share: Double, _ reply: @escaping @Sendable (Int) -> Reply) async throws -> Capacity {
        let clock = ManualClock()
        let server = try LoopbackServer { request in
            clock.advance(by: .seconds(1))
            return reply(request.index)
        }
        let benchmark = Benchmark(.http) { ($0.duration, $0.latencyGoal) = (.seconds(3), .seconds(60)) }
        var lines: [String?] = []
        let capacity = try await benchmark.findCapacity(
            in: .connections, attaining: share, on: server.client(clock: clock),
            onTrial: { lines.append($0.lastTrialSummary) })
        #expect(lines.count == capacity.runs.count && lines[0]?.includes("1 connection:") == true)
        return capacity
    }

    @Test func errorsCountAgainstTheShareAndAreNoFailureOfTheSearch() async throws {
        let capacity = try await search(share: 0.6) { .text(status: $0 == 0 || $0 > 2 ? 503 : 200) }
        #expect(capacity.found == 1 && capacity.runs.map(\.settings.connections) == [1, 2])
        #expect(
            capacity.json.includes(#""found":{"connections":1}"#)
                && capacity.json.includes(#"["passed","missed_goals"]"#))
        #expect(
            capacity.html(title: "t").includes(
                "60% of the operations met the goals (latency within 60000 ms) was 1 connection"))
        try capacity.check([Requirement(".good_requests == 2")])
        #expect(await thrown { try capacity.check([Requirement(".errors == 0")]) }?.benchmarkKind == .unmetRequirement)
    }

    @Test func withoutAPassingLoadNothingIsFound() async throws {
        let capacity = try await search(share: 0.99) { .text(status: $0 % 3 == 2 ? 200 : 503) }
        #expect(capacity.found == nil && capacity.json.includes(#""found":null"#))
        #expect(await thrown { try capacity.check() }?.benchmarkKind == .noCapacity)
    }

    @Test func aTrialThatLeftWorkBehindIsFollowedByOneRequestAlone() async throws {
        let (clock, gate) = (ManualClock(), Gate())
        let server = try LoopbackServer { request in
            if request.index > 2 { clock.advance(by: .seconds(1)) }
            return .text().fault(request.index < 2 ? .stall : .wait(gate), at: .head(after: 0))
        }
        let benchmark = Benchmark(.http) {
            ($0.connections, $0.duration, $0.grace, $0.latencyGoal) = (2, .seconds(1), .seconds(1), .seconds(5))
        }
        async let capacity = benchmark.findCapacity(in: .connections, on: server.client(clock: clock))
        try await waitUntil("the first trial hangs") { server.requests.count == 2 }
        clock.advance(by: .seconds(2))
        try await waitUntil("a request waits behind it") { server.requests.count == 3 }
        gate.open()
        #expect(try await capacity.runs.map { [$0.completed, $0.errors] } == [[0, 2], [1, 0]])
        #expect(server.requests.count == 4)
    }

    @Test func aServerThatNeverRecoversEndsTheSearch() async throws {
        let (clock, server) = (ManualClock(), try LoopbackServer(.text().fault(.stall, at: .head(after: 0))))
        let benchmark = Benchmark(.http) {
            ($0.connections, $0.duration, $0.grace, $0.latencyGoal) = (2, .seconds(1), .zero, .seconds(5))
        }
        async let search = benchmark.findCapacity(in: .connections, on: server.client(clock: clock))
        for count in 2...4 {
            try await waitUntil("request \(count) hangs") { server.requests.count == count }
            clock.advance(by: .seconds(10))
        }
        let capacity = try await search
        #expect(capacity.runs.count == 1 && capacity.found == nil && capacity.description.includes("stopped answering"))
    }

    @Test(arguments: [(1, false), (3, true)])
    func runningOutOfConnectionsIsTheClientsLimitOnlyWithinTheGoal(goal: Int, isLimited: Bool) throws {
        let goals = try #require(Goals(of: Benchmark(.http) { $0.latencyGoal = .seconds(goal) }))
        var capacity = Capacity(LoadSearch(.rate, from: 50, within: 1...99), goals: goals, attainment: 1, kind: .http)
        var report = BenchmarkReport(kind: .http, settings: BenchmarkReport.Settings(rate: 50))
        report.reachedWorkerLimit = 100
        capacity.add(report)
        #expect(capacity.trials.map(\.isClientLimited) == [isLimited])
    }

    @Test func aSearchNeedsAGoalAShareAndADuration() async throws {
        let client = StubTransport().client()
        let good = Benchmark(.http) { $0.latencyGoal = .seconds(1) }
        let bad = [
            Benchmark(.http) { _ in }, Benchmark(.sse) { $0.latencyGoal = .seconds(1) },
            Benchmark(.ws) { ($0.latencyGoal, $0.duration) = (.seconds(1), .never) },
        ]
        for (benchmark, share) in bad.map({ ($0, 0.99) }) + [(good, 0), (good, .nan), (good, 1.1)] {
            await #expect(throws: HTTPError.self) {
                try await benchmark.findCapacity(in: .rate, attaining: share, on: client)
            }
        }
    }
}
