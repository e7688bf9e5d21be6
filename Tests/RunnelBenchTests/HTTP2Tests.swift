import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelBench

/// HTTP/2 on the fast path, against nginx.
@Suite(.enabled(if: Installed.has("nginx", "openssl"), "nginx and openssl are not both installed"))
struct HTTP2Tests {
    private static let logging: String =
        #"log_format facts "$connection $server_protocol $args"; access_log log facts; gzip on; gzip_types *;"#

    private func client(of nginx: Nginx, _ adjust: (inout CurlTransport.Configuration) -> Void = { _ in }) -> Client {
        Client(
            transport: CurlTransport.isolated {
                $0.trust = .authorities(path: nginx.files["ca.pem"])
                adjust(&$0)
            })
    }

    /// The connection, the protocol and the query of each request.
    private func log(of nginx: Nginx, count: Int) async throws -> [[String]] {
        func lines() throws -> [String] { try nginx.files.text("log").pieces(between: "\n").dropLast() }
        try await waitUntil("nginx has logged them") { try lines().count >= count }
        return try lines().map { $0.pieces(between: " ") }
    }

    @Test(arguments: [true, false])
    func bothPathsGiveTheSameReport(allowsHTTP2: Bool) async throws {
        let nginx = try await Nginx(settings: Self.logging + "types { text/event-stream sse; }")
        try nginx.files.write("large", .noise(3 << 20))
        try nginx.files.write("feed.sse", String(repeating: "data: a\n\n", count: 500))
        try FileManager.default.createDirectory(atPath: nginx.files["folder"], withIntermediateDirectories: true)
        try nginx.files.write("folder/index.html", "moved")
        let jobs: [(Benchmark.Kind, Request, cause: String?)] = [
            (.http, .get("/large", headers: [.acceptEncoding: "identity"]), nil), (.sse, .get("/feed.sse"), nil),
            (.http, Request(method: .head, "/large"), nil), (.http, .get("/folder"), nil),
            (.http, .get("/absent"), "404"), (.http, .post("/large", body: .bytes(Data(count: 300_000))), "405"),
            (.http, .post("/about", body: .bytes(Data(count: 2 << 20))), "413"), (.sse, .get("/large"), "protocol"),
            (.download, .get("/large"), nil),
        ]
        var client = client(of: nginx) { $0.allowsHTTP2 = allowsHTTP2 }
        client.baseURL = URL(string: nginx.https)
        for (kind, request, cause) in jobs {
            var figures: [[String]] = []
            for path in Path.allCases {
                let report = try await Benchmark(kind, request) { $0.count = 3 }.run(on: path.adapting(client))
                #expect(report.path == path && report.errorsByCause == cause.map { [$0: 3] } ?? [:], "\(request)")
                #expect(report.settings.httpVersion == (allowsHTTP2 && kind != .download ? "HTTP/2" : "HTTP/1.1"))
                figures.append(
                    [report.completed, report.events, Int(report.bytes), Int(report.total.wireBytes)].map(String.init))
            }
            #expect(figures[0] == figures[1], "\(request)")
        }
    }

    /// nginx sends GOAWAY after so many requests, while later ones are on their way.
    @Test(arguments: [true, false])
    func eachPostArrivesOnceThroughConnectionsThatGoAway(isSecure: Bool) async throws {
        let nginx = try await Nginx(settings: Self.logging + "keepalive_requests 9; http2_max_concurrent_streams 6;")
        let url = (isSecure ? nginx.https : nginx.plainHTTP2) + "/about"
        let benchmark = Benchmark(.http, .get(url)) {
            ($0.connections, $0.streams, $0.count) = (2, 16, 200)
            $0.mix = (0..<200).map { WeightedRequest(.post(url + "?\($0)", body: .text("order"))) }
        }
        let report = try await benchmark.run(on: client(of: nginx) { $0.assumesHTTP2 = !isSecure })
        let log = try await log(of: nginx, count: 200)
        #expect(report.completed == 200 && report.errors == 0 && report.staleConnections > 0)
        #expect(log.compactMap { Int($0[2]) }.sorted() == Array(0..<200) && log.allSatisfy { $0[1] == "HTTP/2.0" })
    }

    @Test(arguments: [false, true])
    func streamsShareTheirConnectionsUpToTheServersLimit(opensAsNeeded: Bool) async throws {
        let gate = Gate()
        let upstream = try LoopbackServer(.text("ok").fault(.wait(gate), at: .head(after: 0)))
        let nginx = try await Nginx(
            settings: Self.logging + "http2_max_concurrent_streams 3;", upstream: upstream.url("/"))
        let run = Benchmark(.http, .get(nginx.https + "/upstream/")) {
            ($0.connections, $0.streams, $0.count) = (2, 5, opensAsNeeded ? 6 : 20)
            ($0.rate, $0.opensConnectionsAsNeeded) = (opensAsNeeded ? 100 : nil, opensAsNeeded)
        }.start(on: client(of: nginx))
        try await waitUntil("six streams are open at once") { upstream.requests.count == 6 }
        gate.open()
        let report = try await run.value
        #expect(report.errors == 0 && report.staleConnections == 0)
        let connections = Set(try await log(of: nginx, count: report.completed).map(\.[0]))
        #expect(connections.count == 2 || opensAsNeeded && connections.count < 6)
    }

    /// Each lane closes the connection that it shares, which only its own thread may do.
    @Test func manyShortRunsOfSharedConnectionsEndCleanly() async throws {
        let nginx = try await Nginx()
        let client = client(of: nginx) { ($0.assumesHTTP2, $0.eventLoopCount) = (true, 2) }
        for _ in 0..<10 {
            let benchmark = Benchmark(.http, .get(nginx.plainHTTP2 + "/about")) {
                ($0.connections, $0.streams, $0.count) = (2, 8, 40)
            }
            #expect(try await benchmark.run(on: client).completed == 40)
        }
    }

    @Test func aStreamThatTimesOutLeavesItsConnectionToTheOthers() async throws {
        let upstream = try LoopbackServer {
            $0.index == 0 ? Reply.text().fault(.stall, at: .head(after: 0)) : .text("ok")
        }
        let nginx = try await Nginx(upstream: upstream.url("/"))
        let clock = ManualClock()
        let engine = CurlTransport.isolated(clock: clock) { $0.trust = .authorities(path: nginx.files["ca.pem"]) }
        let ended = Locked(0)
        let run = Benchmark(.http, .get(nginx.https + "/upstream/")) {
            ($0.streams, $0.count, $0.request.options.idleTimeout) = (2, 5, .seconds(10))
            $0.onOperation = { _ in ended.withLock { $0 += 1 } }
        }.start(on: Client(transport: engine))
        try await waitUntil("the stalled stream is given up") {
            if ended.current == 4 { clock.advance(by: .milliseconds(500)) }
            return ended.current == 5
        }
        let report = try await run.value
        #expect(report.completed == 4 && report.errorsByCause == ["timeout": 1] && report.connectTime.count == 1)
    }

    @Test func severalStreamsNeedHTTP2() async throws {
        let nginx = try await Nginx()
        let clients: [(url: String, Client)] = [
            (nginx.http, client(of: nginx)), (nginx.http, client(of: nginx) { $0.assumesHTTP2 = true }),
            (nginx.https, client(of: nginx) { $0.allowsHTTP2 = false }),
            (nginx.https, Path.ordinary.adapting(client(of: nginx))),
        ]
        for (url, client) in clients {
            let benchmark = Benchmark(.http, .get(url)) { ($0.streams, $0.count) = (2, 2) }
            #expect(await thrown { try await benchmark.run(on: client) }?.benchmarkKind == .cannotMultiplex)
        }
    }

    @Test(.enabled(if: Installed.has("tinyproxy"), "tinyproxy is not installed"))
    func aProxysTunnelStaysOnTheFastPath() async throws {
        let (nginx, proxy) = try await (Nginx(), Tinyproxy())
        let client = client(of: nginx) { $0.route = .proxy(proxy.url) }
        for (url, path) in [(nginx.https, Path.fast), (nginx.http, .ordinary)] {
            let report = try await Benchmark(.http, .get(url + "/about")) { $0.count = 3 }.run(on: client)
            #expect(report.completed == 3 && report.path == path)
        }
        #expect(proxy.log.includes("CONNECT"))
    }
}
