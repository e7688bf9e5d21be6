import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct RetryTests {
    private let lost: Reply = .text().fault(.cut, at: .head(after: 0))

    @Test func waitsGrowAndTheServersComesFirst() async throws {
        let clock = ManualClock()
        let dated: Headers = [.retryAfter: "Tue, 09 Mar 2021 08:07:36 GMT", .date: "Tue, 09 Mar 2021 08:07:06 GMT"]
        let server = try LoopbackServer(
            lost, .text(status: 500), .text(status: 429, headers: [.retryAfter: "9"]),
            .text(status: 503, headers: dated),
            .text("ok").fault(.cut, at: .body(after: 1)), .text("ok"))
        let api = server.client(
            .retry(RetryPolicy(limit: 5, backoff: Backoff(maximum: .seconds(4)) { 1 })), clock: clock)
        async let text = api.text("/")
        var waits: [Double] = []
        for _ in 0..<5 { waits.append(try await clock.advanceToNextWake().inSeconds) }
        #expect(try await text == "ok" && waits == [1.25, 2.5, 9, 30, 5])
    }

    @Test func givingUpKeepsTheLastReplyAndStatesALongWait() async throws {
        let server = try LoopbackServer {
            $0.path == "/long"
                ? .text(status: 429, headers: [.retryAfter: "3600"]) : .text("try \($0.index)", status: 502)
        }
        let api = server.client(.retry(.quick(2)))
        #expect(await thrown { try await api.text("/") }?.server?.body.text == "try 2")
        #expect(
            await thrown { try await api.text("/long") }?.text.includes("a wait of 1 h") == true
                && server.requests.count == 4)
    }

    @Test func onlyWhatIsSafeIsRepeated() async throws {
        func tries(_ request: Request, _ reply: Reply, repeatsAnyMethod: Bool = false) async throws -> Int {
            var policy: RetryPolicy = .quick(2)
            policy.repeatsAnyMethod = repeatsAnyMethod
            let server = try LoopbackServer(reply)
            _ = try? await server.client(.retry(policy)).data(for: request)
            return server.requests.count
        }
        #expect(
            try await [
                tries(.post("/"), lost), tries(.post("/"), .text(status: 503)), tries(.get("/"), .text(status: 404)),
            ] == [1, 1, 1])
        #expect(
            try await [
                tries(.post("/", headers: [.idempotencyKey: "1"]), lost),
                tries(.post("/"), lost, repeatsAnyMethod: true),
            ] == [3, 3])
        #expect(try await tries(Request(method: .put, "/", body: .oneShot(chunks([Data("x")]))), lost) == 1)
    }

    @Test(arguments: [(TransportFailure.Kind.cannotConnect, 3), (.tls, 1)])
    func anUnsentPostIsRepeatedUnlessTLSRefused(kind: TransportFailure.Kind, tries: Int) async {
        let stub = StubTransport { _ in
            throw HTTPError.transport(TransportFailure(kind, "No.", mayHaveBeenSent: false))
        }
        #expect(
            await thrown { try await stub.client(.retry(.quick(2))).data(for: .post("/")) }?.kind == kind
                && stub.requests.count == tries)
    }

    @Test func aPostThatWasRedirectedCountsAsSent() async throws {
        let unused = try Socket()
        let server = try LoopbackServer(.redirect(to: "http://127.0.0.1:\(unused.port)/", status: 303))
        #expect(
            await thrown { try await server.client(.retry(.quick(2))).data(for: .post("/")) }?.kind == .cannotConnect)
        #expect(server.requests.count == 1 && unused.port > 0)
    }

    @Test func cancellingEndsTheWait() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(.text(status: 503))
        let task = Task { try await server.client(.retry(), clock: clock).text("/") }
        try await waitUntil("it waits") { !clock.pendingSleeps.isEmpty }
        task.cancel()
        #expect(await thrown { try await task.value } is CancellationError && server.requests.count == 1)
    }

    @Test func aDownloadsOwnTriesAreNotMultiplied() async throws {
        let scratch = try Scratch()
        let server = try LoopbackServer(.text(status: 503))
        _ = try? await server.client(.retry(.quick(3))).download(
            "/", to: scratch["f"], options: DownloadOptions(retry: .quick(1)))
        #expect(server.requests.count == 2)
    }

    @Test func aLimitThatAMiddlewareSetsForEachExchangeHolds() async throws {
        struct HopLimit: Middleware {
            func intercept(_ request: Request, next: Next) async throws -> Response {
                var request = request
                request.options.totalTimeout = .milliseconds(20)
                return try await next(request)
            }
        }
        let server = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        let api = server.client(.retry(.quick(1)), HopLimit())
        #expect(await thrown { try await api.text("/") }?.transport?.cause == .totalTimeout)
        #expect(await thrown { try await api.withWebSocket("/") { _ in } }?.transport?.cause == .totalTimeout)
    }

    @Test(arguments: [0, 1, 2], [0, 1, 5])
    func aRequestsLimitIsTheWholeCalls(middlewareCount: Int, limit: Int) async throws {
        let stub = StubTransport(status: .serviceUnavailable, headers: ["Retry-After": "0"])
        var client = stub.client()
        client.middleware = Array(repeating: .retry(limit: 3), count: middlewareCount)
        client.options.retryLimit = 9
        let response = try await client.response(for: Request("/") { $0.options.retryLimit = limit })
        #expect(response.status == .serviceUnavailable && stub.requests.count == limit + 1)
    }

    @Test func aRequestsLimitDoesNotRepeatAPost() async throws {
        let stub = StubTransport(status: .serviceUnavailable, headers: ["Retry-After": "0"])
        var request = Request.post("/")
        request.options.retryLimit = 2
        _ = try await stub.client().response(for: request)
        #expect(stub.requests.count == 1)
    }

    @Test func aMiddlewareMaySetARequestsLimit() async throws {
        let stub = StubTransport(status: .serviceUnavailable, headers: ["Retry-After": "0"])
        var client = stub.client()
        client.middleware = [.editingRequests { $0.options.retryLimit = 2 }]
        _ = try await client.response(for: .get("/"))
        #expect(stub.requests.count == 3)
    }

    @Test func aPostIsSentAgainAfter429ButNotIfOnlyItsResultWasRefused() async throws {
        let refused = try LoopbackServer(.text(status: 429), .text())
        try await refused.client(.retry(.quick(2))).send(.post("/"))
        #expect(refused.requests.map(\.method) == [.post, .post])

        let taken = try LoopbackServer(.redirect(to: "/result", status: 303), .text(status: 429))
        #expect(await thrown { try await taken.client(.retry(.quick(2))).send(.post("/")) }?.server?.status == 429)
        #expect(taken.requests.map(\.method) == [.post, .get])
    }

    @Test func theNearestPolicyHolds() async throws {
        let scratch = try Scratch()
        func tries(request: Int?, client: Int?, _ work: (Client, Request) async throws -> Void) async -> Int {
            let stub = StubTransport(status: .serviceUnavailable)
            var api = stub.client(.retry(.quick(4)))
            api.options.retry = client.map { .quick($0) }
            _ = await thrown { try await work(api, Request("/") { $0.options.retry = request.map { .quick($0) } }) }
            return stub.requests.count - 1
        }
        let plain = { (api: Client, request: Request) in _ = try await api.data(for: request) }
        let download = { (api: Client, request: Request) in
            _ = try await api.download(request, to: .file(scratch["f"]), options: DownloadOptions(retry: .quick(2)))
        }
        let stream = { (api: Client, request: Request) in
            for try await _ in api.events(for: request, options: StreamOptions(retry: .quick(2))) {}
        }
        #expect(await tries(request: nil, client: nil, plain) == 4)
        #expect(await tries(request: nil, client: 3, plain) == 3)
        for job in [download, stream] { #expect(await tries(request: nil, client: 3, job) == 2) }
        for work in [plain, download, stream] { #expect(await tries(request: 1, client: 3, work) == 1) }
    }

    @Test func aLimitKeepsTheRestOfThePolicy() async throws {
        var policy = RetryPolicy.quick(0)
        policy.statuses = [418]
        let stub = StubTransport { _ in Response(status: 418) }
        _ = try await stub.client(.retry(policy)).response(for: Request("/") { $0.options.retryLimit = 2 })
        #expect(stub.requests.count == 3)
    }
}
