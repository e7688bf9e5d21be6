import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

/// Mixes of requests, and the log of operations.
struct MixTests {
    private func read(_ text: String, for url: String = "http://a.test/api/") throws -> Benchmark {
        try Benchmark(.http, .get(url, headers: ["X-Run": "7", "X-Shop": "any"])) {
            try $0.readMix(from: Data(text), name: "mix")
        }
    }

    @Test(arguments: 0..<10)
    func eachRoundHasTheExactProportions(seed: Int) {
        var random = SeededRandom(seed: seed)
        let weights = [1] + (0..<random.number(0...6)).map { _ in random.number(0...40) }
        let order = MixOrder(weights: weights.map(Double.init))
        let round = (0..<weights.reduce(0, +)).map(order.index)
        #expect(weights.indices.map { index in round.count { $0 == index } } == weights)
    }

    @Test(arguments: [[0.7, 0.3], [7e300, 3e300], [7e-300, 3e-300], [700_001, 300_000]])
    func aShortRunIsCloseToThemToo(weights: [Double]) {
        let order = MixOrder(weights: weights)
        #expect((67...73).contains((0..<100).count { order.index(ofOperation: $0) == 0 }))
    }

    @Test(arguments: Path.allCases)
    func aMixIsSentAsWrittenAndEachNameHasItsFigures(path: Path) async throws {
        let server = try LoopbackServer { .text("12345", status: $0.method == .put ? 500 : 200) }
        let lines = [
            #"{"path": "/items?page=2", "weight": 3}"#, " ", #"{"path": "/items", "method": "head", "name": "look"}"#,
            #"{"path": "orders", "json": {"n": 1.50}, "headers": {"x-shop": "north"}, "name": "look"}"#,
            #"{"path": "../7", "method": "PUT", "body": "thé"}"#, #"{"path": "/never", "weight": 0}"#,
        ]
        var benchmark = try read("\u{FEFF}" + lines.joined(separator: "\r\n"), for: server.url("/api/"))
        benchmark.count = 12
        let report = try await benchmark.run(on: path.adapting(server.client()))
        let seen = server.requests.map { "\($0.method) \($0.target) \($0.text) \($0.headers["X-Shop"] ?? "")" }
        #expect(
            Set(seen) == [
                "GET /items?page=2  any", "HEAD /items  any", #"POST /api/orders {"n":1.50} north"#, "PUT /7 thé any",
            ])
        #expect(
            server.requests.allSatisfy {
                $0.headers["X-Run"] == "7" && ($0.headers.contentType == .json) == ($0.method == .post)
            })
        let counts = ["GET /items?page=2": [6, 0], "look": [4, 0], "PUT ../7": [0, 2], "GET /never": [0, 0]]
        let stored = try BenchmarkReport(json: Data(report.json))
        #expect([report, stored].allSatisfy { $0.byName.mapValues { [$0.completed, $0.errors] } == counts })
        #expect(report.bytes == 40 && stored.byName["look"]?.latency.count == 4 && report.table.includes("look"))
    }

    @Test(arguments: [
        (#"{"path": "/a""#, "not a JSON object"), (#"{"name": "a"}"#, "no \"path\""), (#"{"path": 1}"#, "not a string"),
        (#"{"path": "/a", "weight": -1}"#, "weight"), (#"{"path": "/a", "weight": "2"}"#, "weight"),
        (#"{"path": "//b.test/a"}"#, "does not lead to a.test"), (#"{"path": "https://a.test/"}"#, "does not lead"),
        (#"{"path": "/a", "headers": {"X": "a\r\nY: b"}}"#, "line break"),
        (#"{"path": "/a", "headers": []}"#, "headers"),
        (#"{"path": "/a", "method": "G T"}"#, "method"), (#"{"path": "/a", "wieght": 2}"#, "wieght"),
        (#"{"path": "/a", "body": "", "json": 1}"#, "both"),
    ])
    func aBadLineIsNamed(line: String, words: String) async {
        let error = await thrown { try read(#"{"path": "/a"}"# + "\n\n" + line) }
        #expect(
            error?.file?.kind == .unreadable && error?.text.includes("line 3") == true
                && error?.text.includes(words) == true)
    }

    @Test func aMixMustBeAbleToRun() async throws {
        let mixes = [[WeightedRequest(.get("/"), weight: .nan)], [WeightedRequest(.get("http://b.test/"))]]
        for mix in mixes {
            #expect(
                await thrown { try await Benchmark(.http) { $0.mix = mix }.run(on: StubTransport().client()) }?.kind
                    == .invalidRequest)
        }
        #expect(await thrown { try read(#"{"path": "/a", "weight": 0}"#) }?.text.includes("every weight") == true)
    }

    @Test(arguments: Path.allCases)
    func theLogHasEachMeasuredOperation(path: Path) async throws {
        let clock = ManualClock()
        let server = try LoopbackServer { request in
            clock.advance(by: .seconds(1))
            return [.text(), .text("12345"), .text(status: 503), .text("12").fault(.cut, at: .body(after: 1))][
                request.index]
        }
        let scratch = try Scratch()
        let log = try OperationLog(path: scratch["log"])
        let benchmark = Benchmark(.http, .get("/a?key=secret")) {
            ($0.warmup, $0.count) = (.seconds(1), 3)
            $0.onOperation = { log.write($0) }
        }
        let report = try await benchmark.run(on: path.adapting(server.client(clock: clock)))
        try log.finish()
        let lines = try scratch.text("log").pieces(between: "\n").dropLast().map { $0.cut(at: ",") }
        #expect(
            lines.map(\.after) == [
                #""latency_ms":1000.0,"status":200,"error":null,"bytes":5,"name":"GET /a"}"#,
                #""latency_ms":1000.0,"status":503,"error":"503","bytes":0,"name":"GET /a"}"#,
                #""latency_ms":1000.0,"status":200,"error":"cut","bytes":1,"name":"GET /a"}"#,
            ])
        let dues = lines.compactMap { Double($0.before.cut(at: ":").after ?? "") }
        #expect(dues.map { ($0 - report.startedAt.timeIntervalSince1970).rounded() } == [0, 1, 2])
    }
}
