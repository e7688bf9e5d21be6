import RunnelBench
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Times come from a manual clock that the server moves, so each figure is known exactly.
struct BenchTests {
    private let clock: ManualClock = ManualClock()

    private func run(_ kind: Benchmark.Kind, on server: LoopbackServer, _ adjust: (inout Benchmark) -> Void)
        async throws -> BenchmarkReport
    {
        var benchmark: Benchmark = Benchmark(kind, request: .get("/"))
        adjust(&benchmark)
        return try await benchmark.run(on: server.client(.retry(), clock: clock))
    }

    private func isNear(_ time: Duration, _ seconds: Double) -> Bool { abs(time.inSeconds - seconds) <= seconds / 100 }

    @Test(arguments: 0..<20)
    func percentilesAreWithinOnePercent(seed: Int) {
        var random: SeededRandom = SeededRandom(seed: seed)
        let times: [Duration] = (0..<200).map { _ in .nanoseconds(random.number(0...1 << random.number(0...50))) }
            .sorted()
        var histogram: Histogram = Histogram()
        for time in times { histogram.record(time) }
        #expect(
            [1, 50, 90, 99].allSatisfy { isNear(histogram.percentile(Double($0)), times[$0 * 2 - 1].inSeconds) }
                && histogram.max == times.last)
        #expect(histogram.bands(limit: 10).count <= 10 && histogram.bands(limit: 10).reduce(0) { $0 + $1.count } == 200)
    }

    @Test func failuresAreInNoRateAndAreNotRetried() async throws {
        let server: LoopbackServer = try LoopbackServer { [clock] request in
            clock.advance(by: .seconds(request.index < 2 ? 1 : 6))
            return [
                .text("12345"), .text("12345"), .text().fault(.cut, at: .head(after: 0)),
                .text("12345").fault(.cut, at: .body(after: 3)), .text("no", status: 503),
            ][request.index]
        }
        let report: BenchmarkReport = try await run(.http, on: server) { $0.count = 5 }
        #expect(
            report.completed == 2 && report.errors == 3 && report.bytes == 10 && report.perSecond == 0.1
                && report.latency.max == .seconds(1))
        #expect(report.firstError?.kind == .connectionLost && server.requests.count == 5)
        #expect(
            report.json.hasPrefix(#"{"completed":2,"errors":3,"seconds":20.0,"per_second":0.1,"bytes":10,"#)
                && report.table.includes("latency      1 s"))
    }

    @Test func aFixedRateShowsAStallInWhatWasDueMeanwhile() async throws {
        let server: LoopbackServer = try LoopbackServer { [clock] request in
            if request.index == 0 { clock.advance(by: .seconds(10)) }
            return .text()
        }
        let report: BenchmarkReport = try await run(.http, on: server) { ($0.count, $0.rate) = (10, 1) }
        #expect(isNear(report.latency.percentile(50), 5) && report.latency.max == .seconds(10))
    }

    @Test func openStreamsCountTheirEventsAndAreNeitherDoneNorFailed() async throws {
        let server: LoopbackServer = try LoopbackServer { [clock] _ in
            clock.advance(by: .seconds(2))
            return .events([": hello\n\ndata: a\n\ndata: b\n\n"]).fault(.stall, at: .end)
        }
        let seen: Locked<Int> = Locked(0)
        let task: Task<BenchmarkReport, any Error> = Task {
            var benchmark: Benchmark = Benchmark(.sse, request: .get("/"))
            benchmark.duration = .never
            return try await benchmark.run(on: server.client(clock: clock)) { seen.replace(with: $0.events) }
        }
        try await waitUntil("progress shows the events") {
            if server.bodyBytesSent > 0 { clock.advance(by: .milliseconds(250)) }
            return seen.current == 2
        }
        task.cancel()
        let report: BenchmarkReport = try await task.value
        #expect(report.completed == 0 && report.errors == 0 && report.bytes == 27 && report.gap.count == 1)
        #expect(report.firstEvent.max >= .seconds(2) && report.longestUnfinished >= report.firstEvent.max)
    }

    @Test func uploadsAndRoundTrips() async throws {
        let server: LoopbackServer = try LoopbackServer {
            $0.method == .put ? .text() : .webSocket(for: $0) { try $0.echo() }
        }
        #expect(try await run(.upload, on: server) { ($0.count, $0.size) = (2, 300_000) }.bytes == 600_000)
        #expect(try await run(.ws, on: server) { ($0.count, $0.connections) = (30, 3) }.bytes == 30 * 64)
        #expect(server.requests.prefix(2).map(\.bodySize) == [300_000, 300_000] && server.requests.count <= 5)
    }

    @Test func thePageKeepsTextAsText() async throws {
        let report: BenchmarkReport = try await run(.http, on: LoopbackServer(.text(), .text("<script>", status: 500)))
        { $0.count = 2 }
        let page: String = report.html(title: "<script>")
        #expect(!page.includes("<script>") && page.includes("&#60;script") && page.includes("<svg"))
    }
}
