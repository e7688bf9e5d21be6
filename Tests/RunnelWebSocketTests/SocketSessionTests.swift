import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// A WebSocket that is read as a feed, and the verdict on what was sent over it.
struct SocketSessionTests {
    private func read(
        _ server: LoopbackServer, input: [String]? = nil, opening: [String] = [],
        clock: any Clock<Duration> = ContinuousClock(),
        _ adjust: (inout StreamOptions, inout SocketSession) -> Void = { _, _ in }
    ) async -> (texts: [String], error: (any Error)?) {
        var options = StreamOptions()
        options.retry.backoff = RetryPolicy.quick(0).backoff
        var session = SocketSession(opening: opening.map(SocketStep.text))
        session.input = input.map { SocketInput($0.map(WebSocketMessage.text)) }
        adjust(&options, &session)
        let feed = server.client(clock: clock).messages(for: .get("/"), options: options, session: session)
        let (texts, error) = await feed.decoding { if case .text(let text) = $0 { text } else { nil } }.outcome()
        return (texts, error)
    }

    private func server(_ script: @escaping @Sendable (WebSocketPeer, _ index: Int) throws -> Void) throws
        -> LoopbackServer
    {
        try LoopbackServer { request in .webSocket(for: request) { try script($0, request.index) } }
    }

    @Test func markersAndCountsEndASocketAsTheyEndAStream() async throws {
        let echo = try server { peer, _ in try peer.echo() }
        let ended = await read(echo, input: ["b", "END", "c"], opening: ["a"]) { options, _ in
            options.endMarkers = [.data("END")]
        }
        #expect(ended.texts == ["a", "b"] && ended.error == nil)
        let counted = await read(echo, input: ["a", "b"]) { options, _ in options.count = 1 }
        #expect(counted.texts == ["a"] && counted.error == nil)
        let checked = await read(echo, opening: [#"{"error":"no"}"#]) { options, _ in options.checksErrors = true }
        #expect((checked.error as? StreamError)?.kind == .reportedError)
        try await echo.waitForClosedConnections()
    }

    @Test(arguments: [(nil, 10), (Duration.seconds(1), 1)])
    func theEndOfTheInputWaitsForAReply(linger: Duration?, seconds: Int) async throws {
        let clock = ManualClock()
        let silent = try server { peer, _ in while try peer.receive() != nil {} }
        let stopwatch = Stopwatch(clock)
        let end = Locked<Duration?>(nil)
        async let error = {
            defer { end.replace(with: stopwatch.elapsed) }
            return await read(silent, input: ["question"], clock: clock) { $1.linger = linger }.error
        }()
        try await waitUntil("the socket is closed") {
            if stopwatch.elapsed < .seconds(60) { clock.advance(by: .milliseconds(250)) }
            return end.current != nil
        }
        #expect(await error == nil && end.current ?? .zero >= .seconds(seconds))
    }

    @Test func noMessageIsDroppedWhileOurCloseIsAnswered() async throws {
        let hasSent = Locked(false)
        let server = try server { peer, _ in
            _ = try peer.receive()
            try peer.skipToClose()
            for number in 0..<60 { try peer.send(.text("\(number)" + String(repeating: " ", count: 100_000))) }
            hasSent.replace(with: true)
            try peer.send(raw: Data([0x88, 2, 0x03, 0xE8]))
        }
        var session = SocketSession(input: SocketInput([.text("a")]))
        session.linger = .zero
        session.options.closeTimeout = .seconds(120)
        var numbers: [Int] = []
        for try await case .text(let text) in server.client().messages(for: .get("/"), session: session) {
            // A slow reader, which lets the socket's buffer fill if the kernel's leave room for that.
            if numbers.isEmpty { try? await waitUntil("all is sent", timeout: .seconds(1)) { hasSent.current } }
            numbers.append(Int(text.trimmed) ?? -1)
        }
        #expect(numbers == Array(0..<60))
    }

    @Test(arguments: [(4001, true), (1001, false)])
    func aDurationFailsIfEveryConnectionWasRefused(code: Int, fails: Bool) async throws {
        let clock = ManualClock()
        let server = try server { peer, _ in try peer.close(CloseFrame(code: code)) }
        let waits = Locked(0)
        let stopwatch = Stopwatch(clock)
        async let error = read(server, opening: ["subscribe"], clock: clock) { options, _ in
            (options.reconnects, options.duration) = (true, .seconds(199))
            options.retry.backoff = Backoff(initial: .seconds(100), maximum: .seconds(100), jitter: { 0 })
            options.onStateChange = { if case .waiting = $0 { waits.withLock { $0 += 1 } } }
        }.error
        try await waitUntil("it waits for a second connection") { waits.current == 1 }
        try await waitUntil("it waits for a third") {
            if server.requests.count == 1, stopwatch.elapsed < .seconds(190) { clock.advance(by: .seconds(1)) }
            return waits.current == 2
        }
        clock.advance(by: .seconds(199) - stopwatch.elapsed)
        #expect(await (error is WebSocketError) == fails)
        #expect(await (error != nil) == fails)
    }

    @Test func aCloseBeforeTheCountIsAFailureOnlyAfterSending() async throws {
        let brief = try server { peer, index in
            if index > 0 { _ = try peer.receive() }
            try peer.send(.text("a"))
            try peer.close()
        }
        #expect(await read(brief) { options, _ in options.count = 2 }.error == nil)
        let asked = await read(brief, opening: ["question"]) { options, _ in options.count = 2 }
        #expect(asked.texts == ["a"] && asked.error?.text.includes("sent 2 messages") == true)
    }

    @Test(arguments: [false, true])
    func inputIsInDoubtUntilAPingAfterItIsAnswered(isConfirmed: Bool) async throws {
        let server = try server { peer, index in
            guard index == 0 else { return try peer.close() }
            _ = try peer.receive()
            // The client's ping is answered on the way to a pong. One more pong shows that it has read that answer.
            if isConfirmed { while peer.pingCount == 0 { try peer.ping() } }
            if isConfirmed { try peer.ping() }
        }
        let error = await read(server, input: ["a"]) { options, session in
            (options.reconnects, session.linger) = (true, .seconds(600))
        }.error
        #expect(server.requests.count == 2)
        #expect(isConfirmed ? error == nil : error?.text.includes("1 message that may not have been delivered") == true)
    }

    @Test func theOpeningGoesOutOnEveryConnectionAndIsNoInput() async throws {
        let server = try server { peer, index in
            if let message = try peer.receive() { try peer.send(message) }
            if index == 2 { try peer.close() }
        }
        let outcome = await read(server, opening: ["subscribe"]) { options, _ in options.reconnects = true }
        #expect(outcome.texts == ["subscribe", "subscribe", "subscribe"] && outcome.error == nil)
    }

    @Test func aDurationFailsWithInputLeftUnsent() async throws {
        let clock = ManualClock()
        let isOpen = Locked(false)
        let server = try server { peer, _ in while try peer.receive() != nil {} }
        let endless = SocketInput {
            isOpen.replace(with: true)
            try await Stopwatch(clock).sleep(for: .seconds(60))
            return nil
        } countRest: {
            (3, true)
        }
        async let error = read(server, clock: clock) { options, session in
            (options.duration, session.input) = (.seconds(5), endless)
        }.error
        try await waitUntil("the input is read") { isOpen.current }
        clock.advance(by: .seconds(5))
        #expect(await error?.text.includes("3 messages unsent") == true)
    }

    @Test(arguments: [(1000, false, 1), (1008, false, 1), (1011, false, 2), (1000, true, 2), (1008, true, 2)])
    func someClosesAreFinalUnlessItReconnectsAlways(code: Int, always: Bool, connections: Int) async throws {
        let server = try server { peer, index in
            guard index > 0 else { return try peer.close(CloseFrame(code: code, reason: "why")) }
            try peer.send(.text("a"))
            while try peer.receive() != nil {}
        }
        let reasons = Locked<[String]>([])
        let error = await read(server) { options, session in
            (options.reconnects, options.count, session.options.reconnectsAlways) = (true, 1, always)
            session.onClose = { frame in reasons.withLock { $0.append(frame.reason) } }
        }.error
        #expect(server.requests.count == connections && reasons.current.first == "why")
        #expect((error is WebSocketError) == (code == 1008 && !always))
    }
}
