import RunnelKit
import RunnelQuery
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

/// Bare connections and the pipeline must send the same requests, and report the same of any reply.
struct PathTests {
    struct Case: Sendable, CustomTestStringConvertible {
        let testDescription: String
        let reply: Reply
        /// `nil` for a success.
        let cause: String?

        init(_ name: String, _ reply: Reply, cause: String? = nil) {
            testDescription = name
            self.reply = reply
            self.cause = cause
        }

        init(_ name: String, raw: String, cause: String? = nil) { self.init(name, .raw(Data(raw)), cause: cause) }
    }

    private static let closing: String = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
    private static let chunked: String = closing + "Transfer-Encoding: chunked\r\n\r\n"
    private static let gzipped: Data = (try? Data(String(repeating: "data: a\n\n", count: 50)).compressed()) ?? Data()

    private static let replies: [Case] = [
        Case("a length", .text("12345")), Case("no body", .text(status: 204)),
        Case("a large body", .data(.noise(600_000))),
        Case("chunks", .chunks([Data("12"), Data("345")]).byteByByte()),
        Case("trailers", raw: chunked + "5;x=y\r\n12345\r\n0\r\nA: b\r\n\r\n"),
        Case("an end by closing", raw: "HTTP/1.0 200 OK\r\n\r\n12345"),
        Case("an interim reply", raw: "HTTP/1.1 103 Early Hints\r\n\r\n" + closing + "Content-Length: 1\r\n\r\nx"),
        Case("gzip", .data(gzipped, headers: [.contentEncoding: "gzip"])),
        Case("gzip in chunks", .chunks([gzipped], headers: [.contentEncoding: "gzip"])),
        Case("a redirect", .redirect(to: "/target")),
        Case("an unknown coding", .data(gzipped, headers: [.contentEncoding: "br"]), cause: "protocol"),
        Case("a compressed refusal", .data(gzipped, status: 404, headers: [.contentEncoding: "gzip"]), cause: "404"),
        Case("a long refusal", .data(.noise(600_000), status: 500), cause: "500"),
        Case("broken gzip", .data(gzipped.dropLast(9), headers: [.contentEncoding: "gzip"]), cause: "cut"),
        Case("a refusal", .text("busy", status: 503), cause: "503"),
        Case("a cut refusal", .text("busy", status: 503).fault(.cut, at: .body(after: 2)), cause: "503"),
        Case("a 304", .text(status: 304), cause: "304"),
        Case("a part", .text("1", status: 206), cause: "protocol"),
        Case("a cut body", .text("12345").fault(.cut, at: .body(after: 3)), cause: "cut"),
        Case("a cut head", .text().fault(.cut, at: .head(after: 20)), cause: "cut"),
        Case("no last chunk", .chunks([Data("1")]).fault(.cut, at: .end), cause: "cut"),
        Case("a broken chunk", raw: chunked + "zz\r\n", cause: "protocol"),
        Case("two lengths", raw: closing + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx", cause: "protocol"),
        Case("a line without a colon", raw: closing + "bad line\r\nContent-Length: 0\r\n\r\n", cause: "protocol"),
        Case("a NUL in a header", raw: closing + "A: \0\r\nContent-Length: 0\r\n\r\n", cause: "protocol"),
        Case("an unknown version", raw: "HTTP/7.3 200 OK\r\nContent-Length: 0\r\n\r\n", cause: "protocol"),
        Case("another protocol", raw: "SSH-2.0-OpenSSH\r\n", cause: "protocol"),
    ]

    private static let streams: [Case] = [
        Case("events", .events(["data: 1\n\ndata:", " 2\n\n", "data: [DONE]\n\n"])),
        Case("an end marker, and then silence", .events(["data: 1\n\ndata: [DONE]\n\n"]).fault(.stall, at: .end)),
        Case("no type", .text("data: 1\n\ndata: [DONE]\n\n")),
        Case("no end marker", .events(["data: 1\n\n"]), cause: "cut"),
        Case("an end inside an event", .events(["data: 1\n\ndata: {"]), cause: "cut"),
        Case("no content", .text(status: 204), cause: "cut"),
        Case("an error event", .events(["event: error\ndata: no\n\n"]), cause: "stream_error"),
        Case("an error member", .events(["data: {\"error\":\"no\"}\n\ndata: [DONE]\n\n"]), cause: "stream_error"),
        Case("a web page", .text("<html>", headers: [.contentType: "text/html"]), cause: "protocol"),
    ]

    /// Runs three operations on each path, each against a server of its own.
    private func runBoth(_ benchmark: Benchmark, reply: @escaping @Sendable (RecordedRequest) -> Reply) async throws
        -> [(report: BenchmarkReport, server: LoopbackServer)]
    {
        var benchmark = benchmark
        benchmark.count = 3
        var results: [(BenchmarkReport, LoopbackServer)] = []
        for path in Path.allCases {
            let server = try LoopbackServer { $0.path == "/target" ? .text("moved") : reply($0) }
            let report = try await benchmark.run(on: path.adapting(server.client()))
            try #require(report.path == path)
            results.append((report, server))
        }
        return results
    }

    private func check(_ sample: Case, with benchmark: Benchmark) async throws {
        let results = try await runBoth(benchmark) { _ in sample.reply }
        let figures = results.map { report, server in
            [report.completed, Int(report.bytes), Int(report.total.wireBytes), report.events, server.requests.count]
        }
        #expect(figures[0] == figures[1])
        for (report, _) in results { #expect(report.errorsByCause == sample.cause.map { [$0: 3] } ?? [:]) }
    }

    @Test(arguments: replies)
    func aReplyCountsTheSame(sample: Case) async throws {
        try await check(sample, with: Benchmark(.http, request: .get("/")))
    }

    @Test(arguments: streams)
    func aStreamCountsTheSame(sample: Case) async throws {
        var benchmark = Benchmark(.sse, request: .post("/"))
        benchmark.endMarkers = [.data("[DONE]")]
        try await check(sample, with: benchmark)
    }

    @Test(
        arguments: [
            Request.get("/a b?x=1"), Request(method: .head, "/"), .post("/"),
            Request(method: .put, "/", headers: ["X-A": "1", "X-B": ""], body: .text("é")),
        ], [[], [Data("{}"), Data(count: 900_000)]])
    func theRequestsAreTheSameAndKeepTheirConnection(request: Request, bodies: [Data]) async throws {
        guard bodies.isEmpty || request.method != .head else { return }
        var benchmark = Benchmark(.http, request: request)
        benchmark.bodies = bodies
        let results = try await runBoth(benchmark) { _ in .text("ok") }
        let seen = results.map { _, server in
            server.requests.map { request in
                ["\(request.method) \(request.target) \(request.bodySize)"]
                    + request.headers.filter { $0.name != .host }.map { "\($0.name): \($0.value)" }.sorted()
            }
        }
        #expect(seen[0] == seen[1])
        #expect(results.allSatisfy { $0.report.completed == 3 && $0.server.connectionCount == 1 })
    }

    @Test(arguments: [HTTPMethod.get, .post])
    func onlyAnIdempotentRequestIsSentAgainAfterAStaleConnection(method: HTTPMethod) async throws {
        let results = try await runBoth(Benchmark(.http, request: Request(method: method, "/"))) { request in
            request.index == 1 ? Reply.text().fault(.cut, at: .head(after: 0)) : .text("ok")
        }
        for (report, server) in results {
            #expect(
                report.staleConnections == (method == .get ? 1 : 0) && server.requests.count == (method == .get ? 4 : 3)
            )
            #expect(report.errorsByCause == (method == .get ? [:] : ["cut": 1]))
        }
    }

    @Test func everyStaleConnectionIsExcused() async throws {
        let results = try await runBoth(Benchmark(.http, request: .get("/"))) { request in
            request.index % 2 == 1 ? Reply.text().fault(.cut, at: .head(after: 0)) : .text("ok")
        }
        #expect(results.allSatisfy { $0.report.completed == 3 && $0.report.staleConnections == 2 })
    }

    @Test func aServerThatClosesAfterEachAnswerIsLearnt() {
        var check = ReuseCheck(isNeeded: true)
        #expect(check.advice(at: .zero) == .reuse)
        check.noteSuccess(at: .seconds(1))
        #expect(
            check.advice(at: .milliseconds(1005)) == .tryAfter(.milliseconds(15))
                && check.advice(at: .seconds(2)) == .reuse)
        check.noteTrial(wasReused: false)
        #expect(check.advice(at: .seconds(1)) == .connectAnew && !check.allowsReuseAtOnce)
        check.noteTrial(wasReused: true)
        #expect(check.advice(at: .seconds(1)) == .reuse)
        check.noteLoss()
        check.noteSuccess(at: .seconds(3))
        #expect(check.advice(at: .seconds(3)) == .tryAfter(.milliseconds(40)))
    }

    @Test func compressedBytesAreCountedBothWays() async throws {
        let results = try await runBoth(Benchmark(.sse, request: .get("/"))) { _ in
            .data(Self.gzipped, headers: [.contentEncoding: "gzip", .contentType: "text/event-stream"])
        }
        #expect(
            results.allSatisfy {
                $0.report.events == 150 && $0.report.bytes == 1350
                    && $0.report.total.wireBytes == 3 * Self.gzipped.count
            })
    }

    @Test func bytesAfterAReplyAreNotTakenForTheNext() async throws {
        let reply = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx"
        let server = try LoopbackServer(Reply.raw(Data(reply + reply + reply)).fault(.stall, at: .end))
        var benchmark = Benchmark(.http, request: .get("/"))
        benchmark.count = 3
        #expect(try await benchmark.run(on: server.client()).completed == 3 && server.requests.count == 3)
    }

    @Test(arguments: [true, false])
    func aTimeLimitIsForEachOperation(isTotal: Bool) async throws {
        let clock = ManualClock()
        let server = try LoopbackServer { request in
            clock.advance(by: .seconds(request.index == 3 ? 20 : 6))
            return request.index == 3 ? Reply.text().fault(.stall, at: .head(after: 0)) : .text("ok")
        }
        var benchmark = Benchmark(.http, request: .get(server.url("/")))
        benchmark.request.options =
            isTotal ? RequestOptions(totalTimeout: .seconds(10)) : RequestOptions(idleTimeout: .seconds(10))
        benchmark.count = 4
        let task = Task { [benchmark] in
            try await benchmark.run(on: Client(transport: CurlTransport.isolated(clock: clock)))
        }
        try await waitUntil("the stalled request is given up") {
            if server.requests.count == 4 { clock.advance(by: .milliseconds(500)) }
            return server.requests.count == 4 && server.openConnectionCount == 0
        }
        let report = try await task.value
        #expect(report.completed == 3 && report.errorsByCause == ["timeout": 1] && server.connectionCount == 1)
    }

    @Test(arguments: [Benchmark.Kind.http, .upload], [true, false])
    func anEarlySuccessCountsOnlyIfTheBodyIsTaken(kind: Benchmark.Kind, takesRest: Bool) async throws {
        struct HangUp: Error {}
        let size = 15 << 20
        let server = try LoopbackServer(port: 0, bodyLimit: 0, requestLimit: 10) { _ in
            .acceptEarly(.text("ok")) { _ in if !takesRest { throw HangUp() } }
        }
        let benchmark = Benchmark(kind, .post("/", body: .bytes(Data(count: size)))) { $0.count = 2 }
        for path in Path.allCases {
            let report = try await benchmark.run(on: path.adapting(server.client()))
            #expect(report.path == path && report.errorsByCause == (takesRest ? [:] : ["cut": 2]))
            #expect(takesRest || report.firstError?.transport?.cause == .bodyNotTaken)
            #expect(kind == .http || report.bytes == (takesRest ? 2 * Int64(size) : 0))
        }
    }

    @Test(arguments: [("/private", false, 3), ("/private", true, 0), ("/old", false, 0), ("/login", false, 0)])
    func aRedirectToASignInPageIsAnError(path: String, allowsPage: Bool, errorCount: Int) async throws {
        var request = Request.get(path)
        request.options.redirects = .follow
        request.options.redirects?.allowsSignInPage = allowsPage
        let results = try await runBoth(Benchmark(.http, request: request)) { request in
            guard request.path == "/login" else { return .redirect(to: request.path == "/old" ? "/target" : "/login") }
            return .text("<form><input type=password>", headers: [.contentType: "text/html"])
        }
        for (report, _) in results { #expect(report.errorsByCause["protocol"] ?? 0 == errorCount) }
        #expect(results[0].server.connectionCount == 1, "A redirect within the origin stays on its connection.")
    }

    @Test(
        arguments: [
            (#"{"ok": true}"#, nil), ("", nil), ("\u{FEFF}{\n\"ok\": false\n}", "stream_error"), ("<html>", "protocol"),
            (#"{"ok": "#, "protocol"),
        ] as [(String, String?)])
    func aBodyCanFailItsRequest(body: String, cause: String?) async throws {
        let benchmark = Benchmark(.http) { $0.isFailure = { $0["ok"].kind == .false } }
        try await check(Case("", .text(body), cause: cause), with: benchmark)
    }

    @Test func cookiesAndARefreshedTokenStayOnTheFastPath() async throws {
        let server = try LoopbackServer { request in
            let isFresh = request.index < 4 || request.headers[.authorization] == "Bearer 2"
            return .text(status: isFresh ? 200 : 401, headers: [.setCookie: "visit=\(request.index / 2)"])
        }
        let scratch = try Scratch()
        let tokens = TokenRefresher { old in Token(access: old == nil ? "1" : "2") }
        let client = server.client(.bearer(tokens), try CookieJar(path: scratch["jar"]))
        let report = try await Benchmark(.http) { $0.count = 8 }.run(on: client)
        #expect(report.path == .fast && report.completed == 8 && server.connectionCount == 1)
        #expect(server.requests.dropFirst().map { $0.headers[.cookie] } == (0..<8).map { "visit=\($0 / 2)" })
        #expect(try scratch.text("jar").includes("visit\t4"))
    }

    @Test func manyRefusalsOfOneTokenGetOneNewToken() async throws {
        let gate = Gate()
        let server = try LoopbackServer { request in
            request.headers[.authorization] == "Bearer 1"
                ? .text(status: 401).fault(.wait(gate), at: .head(after: 0)) : .text()
        }
        let made = Locked(0)
        let tokens = TokenRefresher { _ in
            made.withLock { count in
                count += 1
                return Token(access: "\(count)")
            }
        }
        let run = Benchmark(.http) { ($0.connections, $0.count) = (8, 40) }.start(on: server.client(.bearer(tokens)))
        try await waitUntil("each has sent the old token") { server.requests.count == 8 }
        gate.open()
        #expect(try await run.value.completed == 40 && made.current == 2)
    }
}
