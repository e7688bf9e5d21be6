import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The steps that open each connection of a session, its replies and its heartbeats.
struct DialogueTests {
    private struct Hiccup: TransientError {}

    private let heard = Locked<[String]>([])
    private var options = StreamOptions()

    init() { options.retry.backoff = RetryPolicy.quick(0).backoff }

    /// `hear` notes the next message.
    private func server(
        _ script: @escaping @Sendable (WebSocketPeer, _ index: Int, _ hear: () throws -> Void) throws -> Void
    ) throws -> LoopbackServer {
        try LoopbackServer { [heard] request in
            .webSocket(for: request) { peer in
                try script(peer, request.index) {
                    if case .text(let text) = try peer.receive() { heard.withLock { $0.append(text) } }
                }
            }
        }
    }

    private func texts(
        _ server: LoopbackServer, _ session: SocketSession, clock: any Clock<Duration> = ContinuousClock()
    ) -> Feed<String> {
        server.client(clock: clock).messages(for: .get("/"), options: options, session: session).decoding {
            $0.data.text
        }
    }

    @Test func theStepsRunOnEveryConnectionWithItsPosition() async throws {
        let server = try server { peer, index, hear in
            try hear()
            try peer.send(.text("ready"))
            try hear()
            try peer.send(.text("\(index + 1)"))
            if index == 1 { try peer.close() }
        }
        let session = SocketSession(opening: [
            .text("login"), .expect { $0 == .text("ready") }, .send { [.text("from \($0?.text ?? "start")")] },
        ])
        let cursor = FeedCursor<String>(position: { Int($0).map(String.init) }, request: { first, _ in first })
        #expect(try await texts(server, session).resuming(with: cursor).all() == ["1", "2"])
        #expect(heard.current == ["login", "from start", "login", "from 1"])
    }

    @Test func aWaitPassesOnOtherMessagesAndHasALimit() async throws {
        let clock = ManualClock()
        let server = try server { peer, _, hear in
            try peer.send(.text("welcome"))
            try hear()
        }
        let session = SocketSession(opening: [
            .expect(within: .seconds(3)) { $0 == .text("ready") }, .text("too early"),
        ])
        let seen = Locked<[String]>([])
        let feed = texts(server, session, clock: clock)
        async let error = thrown { for try await text in feed { seen.withLock { $0.append(text) } } }
        try await waitUntil("it waits on") { seen.current == ["welcome"] && clock.pendingSleeps.contains(.seconds(3)) }
        clock.advance(by: .seconds(3))
        #expect(await error?.transport?.cause == .unmetExpectation && heard.current.isEmpty)
    }

    @Test(arguments: [1, 2])
    func aStepThatFailsIsRetriedOnlyAfterASuccess(failingCall: Int) async throws {
        let server = try server { peer, index, hear in
            try hear()
            try peer.send(.text("\(index)"))
            if index == 2 { try peer.close() }
        }
        let calls = Locked(0)
        let login = SocketStep.send { _ in
            calls.withLock { $0 += 1 }
            if calls.current == failingCall { throw Hiccup() }
            return [.text("login")]
        }
        var options = options
        options.reconnects = true
        let (messages, error) = await server.client().messages(
            for: .get("/"), options: options, session: SocketSession(opening: [login])
        ).outcome()
        #expect(failingCall == 1 ? error is Hiccup : error == nil && messages == [.text("0"), .text("2")])
    }

    @Test func repliesAndHeartbeatsGoOutWhileTheReaderIsBusy() async throws {
        let clock = ManualClock()
        let server = try server { peer, _, hear in
            try peer.send(.text("work"))
            try peer.send(.text("ping"))
            try hear()
            try hear()
            try peer.close()
        }
        var session = SocketSession()
        session.reply = { $0 == .text("ping") ? [.text("pong")] : [] }
        session.heartbeat = (.text("beat"), .seconds(7))
        var seen: [String] = []
        for try await text in texts(server, session, clock: clock) {
            seen.append(text)
            try await waitUntil("the ping is answered") {
                heard.current == ["pong"] && clock.pendingSleeps.contains(.seconds(7))
            }
            clock.advance(by: .seconds(7))
            try await waitUntil("the heartbeat has come") { heard.current.count == 2 }
        }
        #expect(seen == ["work"] && heard.current == ["pong", "beat"])
    }

    @Test(arguments: [100_000, 1000])
    func gzipIsDecompressedWithinTheLimit(limit: Int) async throws {
        let packed = try await Shell().run(script: "head -c 5000 /dev/zero | gzip").output
        let server = try server { peer, _, _ in
            try peer.send(.binary(packed))
            try peer.close()
        }
        var session = SocketSession()
        (session.decompressesMessages, session.options.maxMessageSize) = (true, limit)
        let (texts, error) = await texts(server, session).outcome()
        #expect(texts.map(\.utf8.count) == (limit > 5000 ? [5000] : []))
        #expect((error == nil) == (limit > 5000))
    }
}
