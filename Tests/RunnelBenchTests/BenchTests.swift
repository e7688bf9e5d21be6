import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

/// Times come from a manual clock that the server moves, so each figure is known exactly.
struct BenchTests {
    private let clock: ManualClock = ManualClock()

    private func run(_ kind: Benchmark.Kind, on server: LoopbackServer, _ adjust: (inout Benchmark) -> Void)
        async throws -> BenchmarkReport
    {
        var benchmark = Benchmark(kind, request: .get("/"))
        adjust(&benchmark)
        return try await benchmark.run(on: client(of: server))
    }

    private func client(of server: LoopbackServer) -> Client {
        var client = server.client(clock: clock)
        client.options.retry = RetryPolicy()
        return client
    }

    @Test(arguments: 0..<20)
    func percentilesAreWithinOnePercent(seed: Int) {
        var random = SeededRandom(seed: seed)
        let times: [Duration] = (0..<200).map { _ in .nanoseconds(random.number(0...1 << random.number(0...50))) }
            .sorted()
        var histogram = Histogram()
        for time in times { histogram.record(time) }
        #expect(
            [1, 50, 90, 99].allSatisfy { isNear(histogram.percentile(Double($0)), times[$0 * 2 - 1].inSeconds) }
                && histogram.max == times.last)
        #expect(histogram.bands(limit: 10).count <= 10 && histogram.bands(limit: 10).reduce(0) { $0 + $1.count } == 200)
    }

    @Test func failuresAreInNoRateAndAreNotRetried() async throws {
        let server = try LoopbackServer { [clock] request in
            clock.advance(by: .seconds(request.index < 2 ? 1 : 6))
            return [
                .text("12345"), .text("12345"), .text().fault(.cut, at: .head(after: 20)),
                .text("12345").fault(.cut, at: .body(after: 3)), .text("no", status: 503),
            ][request.index]
        }
        let report = try await run(.http, on: server) { $0.count = 5 }
        #expect(
            report.completed == 2 && report.errors == 3 && report.bytes == 10 && report.perSecond == 0.1
                && report.latency.max == .seconds(1))
        #expect(report.errorsByCause == ["cut": 2, "503": 1] && report.errorRate == 0.6)
        #expect(report.firstError?.kind == .connectionLost && server.requests.count == 5)
        #expect(report.json.includes(#""per_second":0.1,"#) && report.table.includes("latency      1 s"))
    }

    @Test func aFixedRateShowsAStallInWhatWasDueMeanwhile() async throws {
        let server = try LoopbackServer { [clock] request in
            if request.index == 0 { clock.advance(by: .seconds(10)) }
            return .text()
        }
        let report = try await run(.http, on: server) {
            $0.count = 10
            $0.rate = 1
        }
        #expect(isNear(report.latency.percentile(50), 5) && report.latency.max == .seconds(10))
    }

    @Test func openStreamsCountTheirEventsAndAreNeitherDoneNorFailed() async throws {
        let server = try LoopbackServer { [clock] _ in
            clock.advance(by: .seconds(2))
            return .events([": hello\n\ndata: a\n\ndata: b\n\n"]).fault(.stall, at: .end)
        }
        let seen = Locked(0)
        let task = Task {
            var benchmark = Benchmark(.sse, request: .get("/"))
            benchmark.duration = .never
            return try await benchmark.run(on: server.client(clock: clock)) { seen.replace(with: $0.events) }
        }
        try await waitUntil("progress shows the events") {
            if server.bodyBytesSent > 0 { clock.advance(by: .milliseconds(250)) }
            return seen.current == 2
        }
        task.cancel()
        let report = try await task.value
        #expect(report.completed == 0 && report.errors == 0 && report.bytes == 27)
        // The clock may have gone on for so long that the stream counts as silent.
        #expect(report.gap.count == 1 + report.silentStreams)
        #expect(report.firstEvent.max >= .seconds(2))
    }

    @Test func uploadsAndRoundTrips() async throws {
        let server = try LoopbackServer {
            $0.method == .put ? .text() : .webSocket(for: $0) { try $0.echo() }
        }
        #expect(
            try await run(.upload, on: server) {
                $0.count = 2
                $0.size = 300_000
            }.bytes == 600_000)
        #expect(
            try await run(.ws, on: server) {
                $0.count = 30
                $0.connections = 3
            }.bytes == 30 * 64)
        #expect(server.requests.prefix(2).map(\.bodySize) == [300_000, 300_000] && server.requests.count <= 5)
    }

    @Test func operationsOfTheWarmupAreInNoFigure() async throws {
        let server = try LoopbackServer { [clock] request in
            clock.advance(by: .seconds(request.index < 2 ? 5 : 1))
            return request.index == 0 ? .text(status: 503) : .text("12345")
        }
        let report = try await run(.http, on: server) {
            $0.warmup = .seconds(10)
            $0.count = 3
        }
        #expect(report.completed == 3 && report.errors == 0 && report.bytes == 15 && server.requests.count == 5)
        #expect(report.elapsed == .seconds(3) && report.latency.max == .seconds(1))
    }

    @Test(arguments: [Benchmark.Arrivals.even, .poisson])
    func arrivalsKeepTheRateAndOnlyPoissonOnesVary(arrivals: Benchmark.Arrivals) throws {
        var benchmark = Benchmark(.http, request: .get("/"))
        benchmark.rate = 100
        benchmark.duration = .seconds(100)
        benchmark.arrivals = arrivals
        benchmark.seed = 1
        let schedule = Schedule(benchmark, now: .zero)
        let dues = Array(AnyIterator { schedule.next(at: .zero)?.due?.inSeconds })
        let gaps = zip(dues.dropFirst(), dues).map(-)
        let longShare = Double(gaps.count { $0 > 0.02 }) / Double(gaps.count)
        // An exponential gap is over twice its mean with a chance of 13.5%.
        #expect((9700...10_300).contains(dues.count) && abs(longShare - (arrivals == .even ? 0 : 0.135)) < 0.02)
    }

    @Test func aRateDropsTheBacklogOfItsWarmupAndCountsWhatItNeverStarted() async throws {
        let server = try LoopbackServer { [clock] _ in
            clock.advance(by: .seconds(1))
            return .text()
        }
        var benchmark = Benchmark(.http, request: .get("/"))
        benchmark.rate = 10
        benchmark.warmup = .seconds(2)
        benchmark.count = 3
        let report = try await benchmark.run(on: server.client(clock: clock))
        #expect(report.completed == 3 && report.elapsed == .seconds(3) && server.requests.count == 5)

        benchmark.count = nil
        benchmark.duration = .seconds(4)
        let schedule = Schedule(benchmark, now: .zero)
        #expect((2...4).allSatisfy { schedule.next(at: .seconds($0))?.isMeasured == true })
        #expect(schedule.backlog(at: .seconds(6)).count == 37)
    }

    @Test func aStuckOperationOfTheWarmupIsUnfinishedAfterACount() async throws {
        let server = try LoopbackServer { [clock] request in
            if request.index == 1 { clock.advance(by: .seconds(1)) }
            return request.index == 0 ? Reply.text().fault(.stall, at: .head(after: 0)) : .text()
        }
        let result = Locked<BenchmarkReport?>(nil)
        let ended = Locked(0)
        let running = Task {
            result.replace(
                with: try? await run(.http, on: server) {
                    $0.warmup = .seconds(1)
                    $0.connections = 2
                    $0.count = 2
                    $0.onOperation = { _ in ended.withLock { $0 += 1 } }
                })
        }
        defer { running.cancel() }
        try await waitUntil("the run has ended") {
            if ended.current == 2 { clock.advance(by: .seconds(10)) }
            return result.current != nil
        }
        #expect(result.current?.completed == 2 && result.current?.errorsByCause == ["unfinished": 1])
    }

    @Test func aRateUsesAllOfItsConnections() async throws {
        let gate = Gate()
        let server = try LoopbackServer(.text().fault(.wait(gate), at: .head(after: 0)))
        var benchmark = Benchmark(.http, request: .get("/"))
        benchmark.connections = 8
        benchmark.rate = 200
        benchmark.count = 20
        async let report = benchmark.run(on: server.client())
        try await waitUntil("each connection has a request") { server.requests.count == 8 }
        gate.open()
        #expect(try await report.completed == 20 && server.connectionCount == 8)
    }

    @Test func aSocketWaitsForTheReplyThatMatches() async throws {
        let server = try LoopbackServer { [clock] request in
            .webSocket(for: request) { peer in
                while try peer.receive() != nil {
                    try peer.send(.text("tick"))
                    clock.advance(by: .seconds(1))
                    try peer.send(.text("pong"))
                }
            }
        }
        let matched = try await run(.ws, on: server) {
            $0.count = 3
            $0.message = .text("ping")
            $0.isReply = { $0 == .text("pong") }
        }
        #expect(matched.completed == 3 && matched.unmatchedReplies == 0 && matched.latency.min == .seconds(1))
        let unmatched = try await run(.ws, on: server) {
            $0.count = 3
            $0.message = .text("ping")
        }
        #expect(unmatched.extraMessages == 3)
        #expect(await unmatched.verdict(".errors >= 0")?.benchmarkKind == .extraMessages)
    }

    @Test func onlyAMessagesOwnEchoIsItsReply() async throws {
        let seen = Locked<[WebSocketMessage]>([])
        let server = try LoopbackServer { [clock] request in
            .webSocket(for: request) { peer in
                while let message = try peer.receive() {
                    seen.withLock { $0.append(message) }
                    clock.advance(by: .seconds(1))
                    try peer.send(message)
                    try peer.send(message)
                }
            }
        }
        let report = try await run(.ws, on: server) {
            $0.count = 3
            $0.size = 4
        }
        #expect(seen.current == [.text("xxx0"), .text("xxx1"), .text("xxx2")])
        #expect(report.completed == 3 && report.unmatchedReplies == 2 && report.elapsed == .seconds(3))
        #expect(await report.verdict() == nil && report.connectTime.count == 1)
    }

    @Test func otherMessagesCannotKeepAWaitFromEnding() async throws {
        let server = try LoopbackServer { [clock] request in
            .webSocket(for: request) { peer in
                _ = try peer.receive()
                while true {
                    clock.advance(by: .seconds(1))
                    try peer.send(.text("tick"))
                }
            }
        }
        #expect(try await run(.ws, on: server) { $0.count = 1 }.errorsByCause == ["timeout": 1])
    }

    @Test(arguments: [Benchmark.Kind.http, .sse, .download, .upload, .ws])
    func connectionsAreOpenBeforeTheRun(kind: Benchmark.Kind) async throws {
        let server = try LoopbackServer {
            kind == .ws ? .webSocket(for: $0) { try $0.echo() } : .events(["data: a\n\n"])
        }
        let report = try await run(kind, on: server) {
            $0.connections = 3
            $0.rate = 0.001
            $0.duration = .zero
        }
        try await waitUntil("the server has accepted them") { server.connectionCount == 3 }
        #expect(report.connectTime.count == 3 && report.settings.httpVersion == "HTTP/1.1")
        #expect(await report.verdict()?.benchmarkKind == .nothingMeasured)
    }

    @Test func aConnectionThatFailsBeforeTheRunIsCountedByItsOperations() async throws {
        let benchmark = Benchmark(.http, .get("http://127.0.0.1:\(try sparePort())/")) {
            ($0.connections, $0.count) = (2, 4)
        }
        let report = try await benchmark.run(on: Client(transport: CurlTransport.isolated()))
        #expect(report.errorsByCause == ["connect": 4] && report.settings.httpVersion == nil)
    }

    @Test func whatWaitsBehindAHangIsUnfinishedTooAndIsLogged() async throws {
        let server = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        let waits = Locked<[Duration]>([])
        let run = Benchmark(.http) {
            ($0.rate, $0.duration, $0.grace) = (1, .seconds(4), .seconds(2))
            $0.onOperation = { operation in waits.withLock { $0.append(operation.latency) } }
        }.start(on: client(of: server))
        try await waitUntil("the first request has come") { server.requests.count == 1 }
        clock.advance(by: .seconds(6))
        let report = try await run.value
        #expect(report.errorsByCause == ["unfinished": 4] && report.notStarted == 3 && report.elapsed == .seconds(4))
        #expect(waits.current == [6, 5, 4, 3].map { .seconds($0) } && isNear(report.latency.percentile(50), 4))
    }

    @Test func anAbsurdBacklogIsCountedWhole() async throws {
        let server = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        let run = Benchmark(.http) { ($0.rate, $0.grace) = (1e9, .zero) }.start(on: client(of: server))
        try await waitUntil("the first request has come") { server.requests.count == 1 }
        clock.advance(by: .seconds(10))
        let report = try await run.value
        #expect(report.errors == report.notStarted + 1 && abs(report.errors - 10_000_000_000) < 10)
        #expect(report.latency.count == report.errors && isNear(report.latency.percentile(50), 5))
    }

    @Test func aBacklogThatClearsInTheGraceIsNoErrorAndRaisesNoRate() async throws {
        let server = try LoopbackServer { [clock] _ in
            clock.advance(by: .seconds(2))
            return .text()
        }
        let report = try await run(.http, on: server) { ($0.rate, $0.duration) = (1, .seconds(4)) }
        #expect(report.completed == 4 && report.errors == 0 && report.notStarted == 0)
        #expect(report.perSecond == 0.5 && report.latency.max == .seconds(5) && report.elapsed == .seconds(4))
    }

    @Test func aSweepRunsEachLoadAndSpreadsItOverTheLoops() async throws {
        let server = try LoopbackServer(.text())
        var benchmark = Benchmark(.http, request: .get(server.url("/p?key=secret")))
        benchmark.count = 12
        let client = Client(transport: CurlTransport.isolated { $0.eventLoopCount = 3 })
        let sweep = try await benchmark.sweep(over: .connections([1, 4]), on: client)
        #expect(sweep.runs.map(\.completed) == [12, 12] && sweep.runs.map(\.settings.threads) == [1, 3])
        #expect(sweep.description.pieces(between: "\n").map { $0.cut(at: " ").before } == ["connections", "1", "4"])
        #expect(sweep.html(title: "").includes("Latency against throughput") && !sweep.json.includes("secret"))
    }

    @Test func thePageKeepsTextAsText() async throws {
        let report = try await run(.http, on: LoopbackServer(.text(), .text("<script>", status: 500))) { $0.count = 2 }
        let page = report.html(title: "<b>")
        #expect(page.includes("was 500") && !page.includes("script"), "The server's words may repeat a key.")
        #expect(page.includes("<h1>&#60;b&#62;") && page.includes("<svg"))
    }
}
