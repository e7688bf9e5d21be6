import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct AuthTests {
    private let gate: Gate = Gate()
    private let refreshes: Locked<Int> = Locked(0)
    /// Accepts any token but the old one.
    private let stub: StubTransport = StubTransport { request in
        Response(
            status: request.headers[.authorization] == "Bearer old" ? 401 : 200,
            body: Data(request.headers[.authorization] ?? "none"))
    }

    /// Counts its refreshes, which wait for the gate. The first `failures` of them fail.
    private func refresher(store: any TokenStore = MemoryTokenStore(Token(access: "old")), failures: Int = 0)
        -> TokenRefresher
    {
        TokenRefresher(store: store) { _ in
            let number = refreshes.withLock { count in
                count += 1
                return count
            }
            try await waitUntil("the gate opens") { gate.isOpen }
            guard number > failures else { throw CocoaError(.formatting) }
            return Token(access: "new\(number)")
        }
    }

    @Test func a401StandsWhenTheBodyCannotBeSentAgain() async throws {
        gate.open()
        let request: Request = .post("/a", body: .oneShot(chunks([Data("x")])))
        let error = await thrown { try await stub.client(.bearer(refresher())).data(for: request) }
        #expect(error?.server?.status == .unauthorized && stub.requests.count == 1 && refreshes.current == 1)
    }

    @Test func credentialsAreBoundToAnOrigin() async throws {
        let away = StubTransport {
            $0.target.path == "/v1/away" ? Response(status: 302, headers: [.location: "//b.test/"]) : Response()
        }
        for (middleware, header) in [
            (.basic(user: "me", password: "pw"), "Basic bWU6cHc="), (.bearer { "t" }, "Bearer t"),
        ] as [(BuiltInMiddleware, String)] {
            let api = away.client(middleware)
            _ = try await (
                api.text("/away"), api.text("https://b.test/"),
                api.data(for: .get("/", headers: [.authorization: "own"]))
            )
            #expect(away.requests.suffix(4).map { $0.headers[.authorization] } == [header, nil, nil, "own"])
        }
        let api = stub.client(.bearer(origin: URL(string: "https://b.test")) { "b" })
        #expect(try await [api.text("/"), api.text("https://b.test/")] == ["none", "Bearer b"])
    }

    @Test func fiftyRefusalsCauseOneRefresh() async throws {
        let tokens = refresher()
        let api = stub.client(.bearer(tokens))
        let tasks = (0..<50).map { _ in Task { try await api.text("/") } }
        try await waitUntil("all wait") { tokens.waiterCount == 50 }
        gate.open()
        for task in tasks { #expect(try await task.value == "Bearer new1") }
        #expect(refreshes.current == 1)
    }

    @Test func aLateRefusalReusesTheNewToken() async throws {
        gate.open()
        let late = Gate()
        let server = try LoopbackServer { request in
            guard request.headers[.authorization] == "Bearer old" else { return .text(request.text) }
            return request.index == 0 ? .text(status: 401).fault(.wait(late), at: .head(after: 0)) : .text(status: 401)
        }
        let api = server.client(.bearer(refresher()))
        async let slow = api.data(for: .post("/", body: .text("whole again"))).data
        try await waitUntil("the first has arrived") { server.requests.count == 1 }
        _ = try await api.text("/")
        late.open()
        #expect(try await slow.text == "whole again" && refreshes.current == 1)
    }

    @Test func cancellingACallerDoesNotCancelTheRefresh() async throws {
        let store = MemoryTokenStore(Token(access: "old"))
        let task = Task { try await stub.client(.bearer(refresher(store: store))).text("/") }
        try await waitUntil("the refresh runs") { refreshes.current == 1 }
        task.cancel()
        #expect(await thrown { try await task.value } is CancellationError)
        gate.open()
        try await waitUntil("the token is stored") { store.load()?.access == "new1" }
    }

    @Test func aFailedRefreshFailsItsWaitersAndNoLaterCall() async throws {
        let tokens = refresher(failures: 1)
        let api = stub.client(.bearer(tokens))
        let tasks = (0..<3).map { _ in Task { try await api.text("/") } }
        try await waitUntil("all wait") { tokens.waiterCount == 3 }
        gate.open()
        for task in tasks { #expect(await thrown { try await task.value } is CocoaError) }
        #expect(try await api.text("/") == "Bearer new2")
    }

    @Test func aRefreshMayUseTheSameClient() async throws {
        let box: Locked<Client?> = Locked(nil)
        let expired = MemoryTokenStore(Token(access: "expired", expiry: .distantPast))
        let api = stub.client(
            .deduplicate(),
            .bearer(TokenRefresher(store: expired) { _ in Token(access: try await box.current?.text("/token") ?? "") }))
        box.replace(with: api)
        #expect(try await api.text("/") == "Bearer none" && stub.requests.count == 2)
        box.replace(with: nil)
    }

    @Test func aRefusedTokenIsRefreshedOnceAndAStuckRefreshEnds() async throws {
        gate.open()
        let refusing = StubTransport(status: 401)
        #expect(
            await thrown { try await refusing.client(.bearer(refresher())).text("/") }?.server?.status == 401
                && refusing.requests.count == 2)
        let stuck = TokenRefresher(timeout: .milliseconds(1)) { _ in
            try await ManualClock().sleep(for: .seconds(1))
            return Token(access: "")
        }
        #expect(await thrown { try await stuck.token() }?.kind == .timeout)
    }

    @Test func aStreamRefreshesWhenItReconnects() async throws {
        gate.open()
        let server = try LoopbackServer(
            .events(["retry: 0\ndata: a\n\n"]), .text(status: 401), .events(["data: b\n\n"]))
        #expect(
            try await server.client(.bearer(refresher())).events(for: .get("/")).prefix(2).all().map(\.data) == [
                "a", "b",
            ])
        #expect(server.requests.last?.headers[.authorization] == "Bearer new1")
    }

    @Test func twoHoldersOfOneFileSpendARotatingTokenOnce() async throws {
        let scratch = try Scratch()
        try await FileTokenStore(path: scratch["token"]).save(Token(access: "old", refresh: "r1"))
        // They share nothing but the file and its lock, as two processes would.
        let holders = (0..<2).map { _ in refresher(store: FileTokenStore(path: scratch["token"])) }
        let tasks = holders.map { tokens in
            Task { try await stub.client(.bearer(tokens)).text("/") }
        }
        try await waitUntil("both wait") { holders.allSatisfy { $0.waiterCount == 1 } && refreshes.current == 1 }
        #expect(try await Child(script: "flock -n token.runnel-lock true", in: scratch.root).finish().code == 1)
        gate.open()
        for task in tasks { #expect(try await task.value == "Bearer new1") }
        #expect(refreshes.current == 1 && scratch.files == ["token"])
        #expect(try await Child(script: "stat -c %a token", in: scratch.root).finish().output.text == "600\n")
    }

    @Test func tokenFormatOneOpensAndNothingShowsIt() async throws {
        let scratch = try Scratch()
        let store = FileTokenStore(
            path: try scratch.write("t", #"{"access":"s3a","expiry":1800000000.5,"refresh":"s3r","version":1}"#))
        let token = try #require(try store.load())
        #expect(token == Token(access: "s3a", refresh: "s3r", expiry: Date(timeIntervalSince1970: 1_800_000_000.5)))
        var shown = "\(token) \(String(reflecting: token))"
        dump(token, to: &shown)
        #expect(!shown.includes("s3"))
        try await store.save(nil)
        #expect(try store.load() == nil && scratch.files.isEmpty)
    }
}
