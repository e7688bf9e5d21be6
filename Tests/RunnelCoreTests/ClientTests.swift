import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct ClientTests {
    private struct Tag: Middleware {
        let name: String
        let log: Locked<[String]>
        var stage: MiddlewareStage = .hop

        func intercept(_ request: Request, next: Next) async throws -> Response {
            log.withLock { $0.append("\(name) \(request.target.path)") }
            return try await next(request)
        }
    }

    @Test func middlewareRunsInOrderAroundOrInsideRedirects() async throws {
        let log: Locked<[String]> = Locked([])
        let server = try LoopbackServer(.redirect(to: "/b"), .text("ok"))
        let api = server.client(
            Tag(name: "1", log: log), Tag(name: "outer", log: log, stage: .call), Tag(name: "2", log: log))
        #expect(try await api.text("/a") == "ok")
        #expect(log.current == ["outer /a", "1 /a", "2 /a", "1 /b", "2 /b"])
    }

    @Test func defaultCredentialsGoOnlyToTheBaseOrigin() async throws {
        let stub = StubTransport()
        var api = stub.client()
        api.headers = [.authorization: "s3", "X-App": "1", .userAgent: "mine"]
        _ = try await (api.text("/a"), api.text("https://other.test/a"))
        #expect(stub.requests.map { $0.headers[.authorization] } == ["s3", nil])
        #expect(stub.requests.map { $0.headers["X-App"] } == ["1", nil])
        #expect(stub.requests.allSatisfy { $0.headers[.userAgent] == "mine" })
    }

    @Test func userInfoBecomesAHeader() async throws {
        let stub = StubTransport()
        _ = try await stub.client(base: nil).text("http://me:p%40ss@h.test/")
        #expect(stub.requests[0].target.text == "http://h.test/")
        #expect(stub.requests[0].headers[.authorization] == "Basic " + Data("me:p@ss").base64EncodedString())
    }

    @Test func collectedBodiesAreCappedAndARequestCanRaiseTheCap() async throws {
        var api = StubTransport(body: "12345").client()
        api.options.maxBodySize = 4
        let error = await thrown { try await api.text("/") }
        #expect(error?.kind == .tooLarge && error?.text.includes("maxBodySize") == true)
        #expect(try await api.data(for: Request("/", options: RequestOptions(maxBodySize: 5))).data.count == 5)
    }

    @Test func anEndlessOrStalledErrorBodyDoesNotHideTheStatus() async throws {
        let endless: Reply = .chunks(repeatElement(Data(count: 4096), count: .max), status: 500)
        let server = try LoopbackServer(
            endless, .text("partly", status: 502).fault(.stall, at: .body(after: 4)))
        #expect(await thrown { try await server.client().text("/") }?.server?.body.count == 64 << 10)
        #expect(await thrown { try await server.client().text("/") }?.server?.body.text == "part")
        try await server.waitForClosedConnections()
    }

    @Test func aBodyCanBeReadOnce() async throws {
        let (bytes, _): (ResponseBody, ResponseHead) = try await StubTransport(body: "x").client().bytes(for: .get("/"))
        #expect(try await bytes.all() == [Data("x")])
        #expect(await thrown { try await bytes.all() }?.kind == .invalidRequest)
    }

    @Test func theTotalLimitSpansRedirects() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer { _ in
            clock.advance(by: .seconds(4))
            return .redirect(to: "/again")
        }
        var api = server.client(clock: clock)
        api.options.totalTimeout = .seconds(10)
        let failure = await thrown { try await api.text("/") }?.transport
        #expect(failure?.kind == .timeout && failure?.mayHaveBeenSent == true && server.requests.count == 3)
    }

    @Test func metricsTellANewConnectionFromAKeptOne() async throws {
        let server = try LoopbackServer(.text("ok"))
        let api = server.client()
        let first = try await api.data(for: .get("/")).head.metrics
        let second = try await api.data(for: .get("/")).head.metrics
        #expect(first.reusedConnection == false && first.dns != nil && first.connect != nil && first.tls == nil)
        #expect(try #require(first.firstByte) <= #require(first.total))
        #expect(second.reusedConnection == true && second.connect == nil && server.connectionCount == 1)
    }

    @Test func rateLimitPacesAllRequestsTogether() async throws {
        let clock = ManualClock()
        var api = StubTransport(body: String(repeating: "x", count: 500)).client()
        api.options.rateLimit = RateLimit(bytesPerSecond: 1000, clock: clock)
        let task: Task<[Data], any Error> = Task { [api] in
            try await api.bytes(for: .get("/")).bytes.all() + api.bytes(for: .get("/")).bytes.all()
        }
        for _ in 0..<10 { try await clock.advanceToNextWake() }
        #expect(try await task.value.map(\.count) == Array(repeating: 100, count: 10))
        #expect(abs(clock.now.offset.inSeconds - 1) < 0.001)
    }

    @Test func backoffGrowsToItsCap() {
        let exact = Backoff(initial: .seconds(1), maximum: .seconds(5)) { 0 }
        #expect([0, 1, 2, 3, .max].map(exact.delay) == [1, 2, 4, 5, 5].map { .seconds($0) })
        #expect(Backoff(initial: .seconds(8)) { 1 }.delay(after: 0) == .seconds(10))
    }

    @Test func netrcIsReadAsPeopleSaveIt() async throws {
        let scratch = try Scratch()
        let text =
            "# mine\r\nmacdef x\r\nmachine a.test login no\r\n\r\nMACHINE A.test\r\n login me password \"p #w\"\r\ndefault login anon\r\n"
        let stub = StubTransport {
            $0.target.path == "/away" ? Response(status: 302, headers: [.location: "//c.test/"]) : Response()
        }
        for data in [Data([0xEF, 0xBB, 0xBF]) + Data(text), Data([0xFF, 0xFE]) + text.utf8.flatMap { [$0, 0] }] {
            let api = stub.client(base: nil, try Netrc(path: scratch.write("netrc", data)))
            _ = try await (api.text("http://a.test/away"), api.text("http://b.test/"))
            let sent = stub.requests.suffix(3).map { $0.headers[.authorization] }
            #expect(
                sent == [
                    "Basic " + Data("me:p #w").base64EncodedString(), nil,
                    "Basic " + Data("anon:").base64EncodedString(),
                ])
        }
    }

    @Test(arguments: [
        ("", "first:one"), ("second@", "second:two"), ("third@", "third:"), ("second:own@", "second:own"),
        ("anon@", "anon:any"),
    ])
    func netrcFollowsTheURLsLogin(user: String, sent: String) async throws {
        let scratch = try Scratch()
        let entries = [
            "machine a.test login first password one", "machine a.test login second password two",
            "machine b.test login third password three", "default login anon password any",
        ]
        let stub = StubTransport()
        let api = stub.client(base: nil, try Netrc(path: scratch.write("netrc", entries.joined(separator: "\n"))))
        _ = try await api.text("http://\(user)a.test/")
        #expect(stub.requests.first?.headers[.authorization] == "Basic " + Data(sent).base64EncodedString())
    }

    @Test func aRequiredSchemeHoldsForTheFirstURLAndForRedirects() async throws {
        let stub = StubTransport(status: 302, headers: [.location: "http://a.test/plain"])
        var api = stub.client(base: nil)
        api.options.requiredScheme = "https"
        #expect(await thrown { try await api.text("http://a.test/") }?.kind == .invalidRequest)
        #expect(await thrown { try await api.text("https://a.test/") }?.kind == .protocolViolation)
        #expect(stub.requests.map(\.target.text) == ["https://a.test/"])
    }
}
