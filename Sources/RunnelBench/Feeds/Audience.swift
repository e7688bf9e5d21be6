import RunnelCore
import RunnelStreaming

/// The subscribers of a feed's benchmark, and what has reached them.
final class Audience: Sendable {
    /// What all subscribers share.
    final class Plan: Sendable {
        let client: Client
        let request: Request
        let options: FeedOptions
        let isSocket: Bool
        let fastPath: FastPath?
        let ordinaryClientReason: String?
        let marks: MarkCoder
        let engine: Engine

        fileprivate init(_ benchmark: Benchmark, client: Client, marks: MarkCoder, on engine: Engine) async throws {
            // The total time limit is for publishing.
            var client = client
            client.options.totalTimeout = nil
            var request = client.located(benchmark.request, for: .stream)
            request.options.totalTimeout = nil
            request.call.refusesSignInPage = true
            isSocket = request.target.overHTTP != request.target
            request.target = request.target.overHTTP
            if !isSocket, !request.options.omittedHeaders.contains(.accept) {
                request.headers.fill(from: [.accept: "\(MediaType.eventStream), */*;q=0.1"])
            }
            let subscriptions = try await Workload(Benchmark(isSocket ? .ws : .sse, request: request), client: client)
            (fastPath, ordinaryClientReason) = try await FastPath.choose(for: subscriptions, on: engine)
            request.call.timesArrivals = subscriptions.usesRealTime
            self.client = client
            self.request = request
            self.marks = marks
            self.engine = engine
            options = benchmark.feed
        }

        var isTimedByKernel: Bool {
            request.call.timesArrivals && request.target.scheme == "http" && (isSocket || fastPath != nil)
        }
    }

    /// How long the server gets to take in the last subscription.
    private static let settlingTime: Duration = .seconds(1)
    /// How long repeats of the last message get to arrive.
    private static let lingeringTime: Duration = .milliseconds(100)
    /// From this many subscribers on, a message takes far longer to reach them all than the engine waits to gather.
    private static let crowdSize: Int = 1000

    let threadCount: Int

    private let plan: Plan
    private let count: Int
    private let ledgers: [Locked<DeliveryLedger>]

    init(_ benchmark: Benchmark, client: Client, marks: MarkCoder, on engine: Engine) async throws {
        count = benchmark.connections
        try ProcessLimits.allowConnections(count)
        plan = try await Plan(benchmark, client: client, marks: marks, on: engine)
        threadCount = min(engine.threadCount, count)
        ledgers = (0..<threadCount).map { _ in Locked(DeliveryLedger()) }
    }

    var subscriberCount: Int { sum(\.figures.subscribers) }

    /// Runs `load` once every subscriber has connected or failed, and then closes their connections.
    /// `progress` is called while they connect.
    func whileListening(progress: () -> Void, _ load: () async throws -> BenchmarkReport) async throws
        -> BenchmarkReport
    {
        let failure = Locked<(any Error)?>(nil)
        defer { plan.engine.setGathersArrivals(false) }
        return try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask {
                do { try await self.listen() } catch { failure.replace(with: error) }
            }
            defer { group.cancelAll() }
            try await waitForSubscribers(unless: failure, progress: progress)
            let report = try await load()
            try? await Task.sleep(for: Self.lingeringTime)
            return report
        }
    }

    private func waitForSubscribers(unless failure: Locked<(any Error)?>, progress: () -> Void) async throws {
        while sum(\.settledCount) < count, !Task.isCancelled {
            if let error = failure.current, !Task.isCancelled { throw error }
            progress()
            try? await Task.sleep(for: .milliseconds(10))
        }
        plan.engine.setGathersArrivals(plan.isTimedByKernel && subscriberCount >= Self.crowdSize)
        if subscriberCount > 0 { try? await plan.engine.stopwatch.sleep(for: Self.settlingTime) }
    }

    func begin(_ period: Period) {
        for ledger in ledgers { ledger.withLock { $0.start = period.start } }
    }

    func noteReply(to mark: Mark, isSuccess: Bool) {
        for ledger in ledgers { ledger.withLock { $0.noteReply(to: mark, isSuccess: isSuccess) } }
    }

    func hasAll(of published: Int) -> Bool { sum(\.figures.delivered) >= subscriberCount * published }

    /// Puts the subscribers' side into the report of the publisher.
    func complete(_ report: inout BenchmarkReport) {
        var versions: Set<String> = []
        report.connectTime = Histogram()
        for ledger in ledgers {
            var part = BenchmarkReport(kind: .feed, settings: report.settings)
            ledger.withLock {
                (part.feed, part.connectTime) = ($0.figures, $0.connectTime)
                (part.errorsByCause, part.firstFailure) = ($0.errorsByCause, $0.firstFailure)
                versions.formUnion($0.httpVersions)
            }
            part.total.errors = part.feed.subscriberErrors
            report.add(part, offset: .zero)
        }
        report.feed.lost = max(0, report.feed.subscribers * report.completed - report.feed.delivered)
        report.settings.connections = count
        report.settings.threads = max(report.settings.threads, threadCount)
        report.settings.ordinaryClientReason = plan.ordinaryClientReason
        report.settings.note(versions)
    }

    private func listen() async throws {
        let start = plan.engine.now
        try await withThrowingDiscardingTaskGroup { group in
            for number in 0..<count {
                let due = start + plan.options.ramp.clamped * (Double(number) / Double(max(1, count - 1)))
                if due > plan.engine.now { try await plan.engine.stopwatch.sleep(until: due) }
                try await plan.engine.start(onThread: number % threadCount, in: &group) { [self] in
                    await Subscriber(in: plan, ledger: ledgers[number % threadCount]).run()
                }
            }
        }
    }

    private func sum(_ count: (DeliveryLedger) -> Int) -> Int { ledgers.reduce(0) { $0 + $1.withLock { count($0) } } }
}
