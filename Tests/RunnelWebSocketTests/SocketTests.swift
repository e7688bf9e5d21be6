import RunnelKit
import RunnelTesting
import RunnelURLSession
import TestSupport
import Testing

@testable import RunnelWebSocket

extension LoopbackServer {
    static func webSocket(
        deflate: String? = nil, _ script: @escaping @Sendable (WebSocketPeer, _ index: Int) throws -> Void
    ) throws -> LoopbackServer {
        try LoopbackServer { request in .webSocket(for: request, deflate: deflate) { try script($0, request.index) } }
    }
}

struct SocketTests {
    private let gate: Gate = Gate()
    private let large: WebSocketMessage = .binary(Data(count: 1 << 20))

    @Test func nothingAfterTheServersCloseIsDelivered() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in
            try peer.send(.text("before"))
            try peer.close()
            for _ in 0..<200 { try peer.send(.text("after")) }
        }
        let socket = try await server.client().openWebSocket(.get("/"), options: WebSocketOptions())
        try await server.waitForClosedConnections()
        #expect(try await socket.messages.all() == [.text("before")])
    }

    @Test func theHandshakePassesThePipelineAndLeavingCloses() async throws {
        let closeFrame: Locked<CloseFrame?> = Locked(nil)
        let server = try LoopbackServer { request in
            guard request.index > 0 else {
                return .text(
                    status: 307, headers: [.location: "ws://\(request.headers[.host] ?? "")/b", .setCookie: "a=1"])
            }
            return .webSocket(for: request, subprotocol: "v2") { peer in
                try peer.echo()
                closeFrame.replace(with: peer.closeFrame)
            }
        }
        let api = server.client(.bearer { "t" }, .cookies(), .retry(), .validate(), .metrics { _ in })
        let answer = try await api.withWebSocket("/a", options: WebSocketOptions(subprotocols: ["v1", "v2"])) {
            socket in
            #expect(socket.subprotocol == "v2")
            try await socket.send(json: [1])
            return try await socket.receive()?.decode(as: [Int].self, coding: socket.coding)
        }
        #expect(answer == [1] && closeFrame.current?.code == 1000)
        #expect(
            [.authorization, .cookie, "Origin"].map { server.requests[1].headers[$0] } == ["Bearer t", "a=1", nil])
        try await server.waitForClosedConnections()
    }

    @Test func refusalsKeepTheirBodiesAndFalseAcceptancesFail() async throws {
        func failure(_ reply: @escaping @Sendable (RecordedRequest) -> Reply) async -> (any Error)? {
            await thrown {
                let server = try LoopbackServer(reply: reply)
                defer { server.stop() }
                try await server.client().withWebSocket("/") { _ in }
            }
        }
        #expect(await failure { _ in .text("no", status: 403) }?.server?.body.text == "no")
        #expect(
            await failure { _ in .chunks([Data("n"), Data("ope")], status: 200).byteByByte() }?.server?.body.text
                == "nope")
        #expect(
            await failure { _ in .text(status: 101, headers: ["Upgrade": "websocket", "Connection": "upgrade"]) }?.kind
                == .protocolViolation)
        #expect(await failure { .webSocket(for: $0, subprotocol: "unasked") { _ in } }?.kind == .protocolViolation)
        #expect(await failure { _ in .text().fault(.cut, at: .head(after: 20)) }?.kind == .connectionLost)
    }

    @Test(arguments: 0..<5)
    func messagesComeBeforeAnyEnding(way: Int) async throws {
        let answer: Locked<Int?> = Locked(nil)
        let server: LoopbackServer = try .webSocket { peer, _ in
            try peer.send(.text("last"))
            if way == 2 { return }
            if way < 2 {
                try peer.close(way == 0 ? CloseFrame(code: nil) : CloseFrame(code: 4001, reason: "bad key"))
            }
            if way > 2 { try peer.send(raw: Data(way == 3 ? [0x81, 1, 0xFF] : [0x82, 100])) }
            _ = try peer.receive()
            answer.replace(with: peer.closeFrame?.code)
        }
        var options = WebSocketOptions()
        options.maxMessageSize = 10
        let (messages, error): ([WebSocketMessage], (any Error)?) = try await server.client().withWebSocket(
            "/", options: options
        ) { await $0.messages.outcome() }
        try await server.waitForClosedConnections()
        #expect(messages == [.text("last")] && answer.current == [nil, 4001, nil, 1007, 1009][way])
        #expect(error?.kind == [nil, nil, .connectionLost, .protocolViolation, .tooLarge][way])
        #expect(
            (error as? WebSocketError)?.closeFrame == (way == 1 ? CloseFrame(code: 4001, reason: "bad key") : nil))
    }

    @Test func manyTasksSendCompressedMessagesWhileOneReads() async throws {
        let server: LoopbackServer = try .webSocket(deflate: "permessage-deflate") { peer, _ in try peer.echo() }
        let sent: [WebSocketMessage] = (0..<40).map { .binary(.noise(60_000, seed: $0) + Data(count: 40_000)) }
        let received: [WebSocketMessage] = try await server.client().withWebSocket("/") { socket in
            try await withThrowingTaskGroup(of: Void.self) { group in
                for message in sent { group.addTask { try await socket.send(message) } }
                return try await socket.messages.prefix(sent.count).all()
            }
        }
        #expect(Set(received) == Set(sent))
    }

    @Test func aSlowPeerHoldsSendsButNotReadingAndCancellingLeavesNoHalfFrame() async throws {
        let server: LoopbackServer = try .webSocket { [gate] peer, _ in
            try peer.send(.text("meanwhile"))
            try peer.stall(until: gate)
            while let message = try peer.receive() { if case .text = message { try peer.send(message) } }
        }
        let count = Locked(0)
        let seen = try await server.client().withWebSocket("/") { socket in
            let flood: Task<Void, any Error> = Task {
                for _ in 0..<2000 {
                    count.withLock { $0 += 1 }
                    try await socket.send(.binary(Data(count: 100_000)))
                }
            }
            try await waitUntil("sending has begun") { count.current > 2 }
            let first = try await socket.receive()
            flood.cancel()
            #expect(await thrown { try await flood.value } is CancellationError && count.current < 640)
            gate.open()
            try await socket.send("intact")
            return try await [first, socket.receive()]
        }
        #expect(seen == [.text("meanwhile"), .text("intact")])
    }

    @Test func aBusyAppAnswersPingsLosesNothingAndIsNotTimedOut() async throws {
        let clock = ManualClock()
        let sent = Locked(0)
        let server: LoopbackServer = try .webSocket { [gate, large] peer, _ in
            try peer.send(.text("unread"))
            try peer.ping()
            gate.open()
            for _ in 0..<80 {
                try peer.send(large)
                sent.withLock { $0 += 1 }
            }
            try peer.close()
        }
        let socket = try await server.client(clock: clock).openWebSocket(
            .get("/"), options: WebSocketOptions())
        let driver = try #require(socket as? Connection).driver
        // With a full inbox and no further bytes, the server would really be silent.
        try await waitUntil("the ping is answered and reading has paused") {
            gate.isOpen && driver.read(\.keepAlive.isReadingPaused)
        }
        for _ in 0..<50 { try await clock.advanceToNextWake() }
        try await waitUntil("the keep-alive sleeps again") { !clock.pendingSleeps.isEmpty }
        #expect(sent.current < 60)
        #expect(try await socket.messages.reduce(0) { count, _ in count + 1 } == 81)
    }

    @Test func aMissedPongIsATimeout() async throws {
        let clock = ManualClock()
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.stall() }
        async let error = thrown {
            try await server.client(clock: clock).withWebSocket("/") { try await $0.receive() }
        }
        #expect(try await [clock.advanceToNextWake(), clock.advanceToNextWake()] == [.seconds(20), .seconds(20)])
        #expect(await error?.text.includes("pingTimeout") == true)
        try await server.waitForClosedConnections()
    }

    @Test func theCloseHandshakeHasADeadline() async throws {
        let clock = ManualClock()
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.stall() }
        async let result = server.client(clock: clock).withWebSocket("/") { _ in 7 }
        try await waitUntil("it waits for the close") { clock.pendingSleeps.contains(.seconds(5)) }
        clock.advance(by: .seconds(5))
        #expect(try await result == 7)
        try await server.waitForClosedConnections()
    }

    @Test func aLastMessageThatWasRefusedIsNoSuccess() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in
            _ = try peer.receive()
            try peer.close(CloseFrame(code: 1008))
        }
        #expect(
            await thrown { try await server.client().withWebSocket("/") { try await $0.send("order") } }
                is WebSocketError)
    }

    @Test func reconnectingSubscribesAgainUntilACloseWith1000() async throws {
        let server: LoopbackServer = try .webSocket { peer, index in
            guard try peer.receive() == .text("subscribe"), index > 1 else { return }
            try peer.send(.text("\(index)"))
            try peer.close(CloseFrame(code: [1001, 1012, 1000][index - 2]))
        }
        let waits: Locked<[Int]> = Locked([])
        var options = WebSocketOptions()
        options.retry.backoff = Backoff(initial: .zero) { 0 }
        options.onWait = { wait, _ in waits.withLock { $0.append(Int((wait.inSeconds * 1000).rounded())) } }
        var seen: [String] = []
        try await server.client().withReconnectingWebSocket(
            .get("/"), options: options, onConnect: { try await $0.send("subscribe") }
        ) { socket in
            seen.append("new")
            for try await message in socket.messages { seen.append(message.data.text) }
        }
        #expect(seen == ["new", "new", "new", "2", "new", "3", "new", "4"] && waits.current == [100, 200, 0, 0])
    }

    @Test func theAppsOwnErrorDoesNotReconnect() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.echo() }
        let error = await thrown {
            try await server.client().withReconnectingWebSocket(.get("/")) { _ in
                throw HTTPError.connectionLost("Elsewhere.")
            }
        }
        #expect(error?.text == "Elsewhere." && server.requests.count == 1)
    }

    @Test func urlSessionWorksOrSaysThatItCannot() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.echo() }
        let error = await thrown {
            try await URLSessionWebSocketClient(baseURL: server.url).withWebSocket("/") { _ in }
        }
        #expect(
            error == nil ? server.requests.count == 1 : error?.text.includes("has no WebSockets") == true,
            "\(error?.text ?? "")")
        #expect(
            await thrown { try await Client(transport: URLSessionTransport()).withWebSocket(server.url("/")) { _ in } }?
                .kind == .unsupported)
    }

    @Test func aMessageFromTheServerDoesNotVouchForQueuedOnes() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in
            try peer.send(.text("hello"))
            try peer.stall()
        }
        var options = WebSocketOptions()
        options.closeTimeout = .milliseconds(10)
        let error = await thrown {
            try await server.client().withWebSocket("/", options: options) { socket in
                try await socket.send("order")
                #expect(try await socket.receive() == .text("hello"))
            }
        }
        #expect(error?.kind == .connectionLost)
    }

    @Test func answersThatCrossTheServersCloseAreNoFailure() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in
            try peer.send(.text("last"))
            try peer.close()
        }
        try await server.client(clock: ManualClock()).withWebSocket("/") { socket in
            try await waitUntil("the close has come") { socket.closeFrame != nil }
            for try await message in socket.messages { try await socket.send(message) }
        }
        let error = await thrown {
            try await server.client(clock: ManualClock()).withWebSocket("/") { socket in
                try await waitUntil("the close has come") { socket.closeFrame != nil }
                try await socket.send("order")
                #expect(try await socket.messages.all() == [.text("last")])
            }
        }
        #expect(error?.text.includes("with 1 message unsent") == true)
    }

    @Test func theClientsTotalLimitCoversEveryReconnect() async throws {
        let clock = ManualClock()
        let server: LoopbackServer = try .webSocket { _, _ in }
        var api = server.client(clock: clock)
        api.options.totalTimeout = .seconds(100)
        var options = WebSocketOptions()
        options.pingInterval = .never
        options.retry = RetryPolicy(limit: 9, backoff: Backoff(initial: .seconds(60)) { 0 })
        async let error = thrown { [api, options] in
            try await api.withReconnectingWebSocket(.get("/"), options: options) { _ = try await $0.receive() }
        }
        #expect(try await [clock.advanceToNextWake(), clock.advanceToNextWake()] == [.seconds(60), .seconds(40)])
        #expect(await error?.transport?.cause == .totalTimeout && server.requests.count == 2)
    }

    @Test func shuttingDownEndsASocketWithoutReconnecting() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.echo() }
        let engine = CurlTransport.isolated()
        let error = await thrown {
            try await Client(transport: engine).withReconnectingWebSocket(.get(server.url("/"))) { socket in
                await engine.shutdown()
                _ = try await socket.receive()
            }
        }
        #expect(error?.kind == .shutDown && server.requests.count == 1)
        try await server.waitForClosedConnections()
    }

    @Test func aSocketOutlivesItsEngineAndReleasingItCloses() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.echo() }
        var socket: (any WebSocket)? = try await server.client().openWebSocket(.get("/"), options: WebSocketOptions())
        try await socket?.send("still here")
        #expect(try await socket?.receive() == .text("still here"))
        socket = nil
        try await server.waitForClosedConnections()
    }

    @Test func aCloseWithTheAppsOwnCodeIsCleanWhenItIsEchoed() async throws {
        let server: LoopbackServer = try .webSocket { peer, _ in try peer.echo() }
        let socket = try await server.client().openWebSocket(.get("/"), options: WebSocketOptions())
        try await socket.send("bye")
        try await socket.close(CloseFrame(code: 4000))
        #expect(socket.closeFrame?.code == 4000)
    }

    /// The engine starts only a few connections in each round of its loop.
    @Test func aBurstOfSocketsAllOpenAndKeepTheirOwnMessages() async throws {
        let server = try LoopbackServer.webSocket { peer, _ in try peer.echo() }
        let api = server.client()
        try await withThrowingTaskGroup(of: Void.self) { group in
            for number in 0..<40 {
                group.addTask {
                    try await api.withWebSocket("/") { socket in
                        try await socket.send("\(number)")
                        #expect(try await socket.receive() == .text("\(number)"))
                    }
                }
            }
            try await group.waitForAll()
        }
        try await server.waitForClosedConnections()
    }
}
