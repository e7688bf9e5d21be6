import Dispatch
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelWebSocket

/// The engine's thread reads a socket's bytes in the place of its task, and may pass the messages to a borrower.
struct LendingTests {
    private final class Borrower: MessageBorrower {
        let messages = Locked([WebSocketMessage]())
        let timesAsked = Locked(0)
        let ages = Locked([Duration]())

        var workingSet: [AnyObject]? {
            timesAsked.withLock { $0 += 1 }
            return [self]
        }

        func read(lent messages: [WebSocketMessage], age: Duration) throws {
            self.messages.withLock { $0 += messages }
            ages.withLock { $0.append(age) }
            if messages.contains(.text("slow")) {
                _ = DispatchSemaphore(value: 0).wait(timeout: .now() + .milliseconds(50))
            }
            if messages.contains(.text("refused")) { throw CancellationError() }
        }
    }

    private let clock = ManualClock()
    private let borrower = Borrower()
    private let server: LoopbackServer
    private let engine: CurlTransport

    init() throws {
        server = try .webSocket { peer, _ in try peer.echo() }
        engine = .isolated(clock: clock)
    }

    private func open(_ other: LoopbackServer? = nil, idleTimeout: Duration = .never) async throws -> Connection {
        var request = Request((other ?? server).url("/"), options: RequestOptions(idleTimeout: idleTimeout))
        request.call.timesArrivals = true
        return try #require(
            try await Client(transport: engine).openWebSocket(request, options: WebSocketOptions()) as? Connection)
    }

    /// Only a reader that waits is stood in for, and the first messages may come before it does.
    private func startLending(_ socket: Connection) async throws {
        socket.lendMessages(to: borrower)
        try await waitUntil("a message is lent") {
            try await echo("first", on: socket)
            return socket.takeWaitingMessage() == nil
        }
        borrower.messages.replace(with: [])
    }

    /// Returns once the loop has ended the turn in which it read the echo.
    private func echo(_ text: String, on socket: Connection) async throws {
        try await socket.send(text)
        #expect(await socket.confirmDelivery())
        try await engine.onEventLoop {}
    }

    @Test func aBorrowerNeverGetsAheadOfMessagesThatWait() async throws {
        let socket = try await open()
        try await startLending(socket)
        socket.lendMessages(to: nil)
        try await echo("1", on: socket)
        socket.lendMessages(to: borrower)
        try await echo("2", on: socket)
        #expect([socket.takeWaitingMessage(), socket.takeWaitingMessage()] == [.text("1"), .text("2")])
        try await echo("3", on: socket)
        #expect(borrower.messages.current == [.text("3")] && socket.takeWaitingMessage() == nil)
    }

    @Test func aBorrowerThatThrowsClosesTheSocket() async throws {
        let socket = try await open()
        try await startLending(socket)
        try await socket.send("refused")
        #expect(try await socket.receive() == nil && socket.closeFrame?.isNormal == true)
    }

    @Test func aLoopThatGathersArrivalsLearnsAWorkingSetOnce() async throws {
        let socket = try await open()
        try await startLending(socket)
        #expect(borrower.timesAsked.current == 0)
        engine.setGathersArrivals(true)
        let texts = (1...5).map { "\($0)" }
        for text in texts { try await echo(text, on: socket) }
        #expect(borrower.messages.current == texts.map { .text($0) } && borrower.timesAsked.current == 1)
    }

    @Test func aCrowdThatIsReadAheadGetsItsOwnBytesAndItsEnd() async throws {
        var sockets: [Connection] = []
        for _ in 0..<8 { sockets.append(try await open()) }
        engine.setGathersArrivals(true)
        // The sizes lie around that of an early read.
        let texts: @Sendable (Int) -> [String] = { number in
            [1, 4090, 9, 70_000, 4092].map { String(repeating: "\(number)", count: $0) }
        }
        try await engine.onEventLoop { [sockets] in
            for (number, socket) in sockets.enumerated() {
                for text in texts(number) { try await socket.send(text) }
                socket.sendClose()
            }
        }
        for (number, socket) in sockets.enumerated() {
            #expect(try await socket.messages.all() == texts(number).map { .text($0) })
        }
        try await waitUntil("each server has hung up") { engine.exchangeCount == 0 }
    }

    @Test func anAgeIncludesTheWaitBehindOthersThatWereReadAhead() async throws {
        let echoCount = Locked(0)
        let server: LoopbackServer = try .webSocket { peer, _ in
            while let message = try peer.receive() {
                try peer.send(message)
                if message == .text("slow") { echoCount.withLock { $0 += 1 } }
            }
        }
        let sockets = [try await open(server), try await open(server)]
        for socket in sockets { try await startLending(socket) }
        try await waitUntil("the kernel has begun to time arrivals") {
            try await echo("timed", on: sockets[0])
            return borrower.ages.current.last != .zero
        }
        borrower.messages.replace(with: [])
        engine.setGathersArrivals(true)
        // The loop is held until both echoes have come, so that one round reads them.
        try await engine.onEventLoop {
            for socket in sockets { try await socket.send("slow") }
            let stopwatch = Stopwatch()
            while echoCount.current < 2, stopwatch.elapsed < .seconds(30) {}
        }
        try await waitUntil("both are lent") { borrower.messages.current.count == 2 }
        try await engine.onEventLoop {}
        #expect(try #require(borrower.ages.current.last) >= .milliseconds(49))
    }

    @Test func theIdleLimitCountsFromTheVeryLastBytes() async throws {
        let socket = try await open(idleTimeout: .seconds(1000))
        try await startLending(socket)
        clock.advance(by: .seconds(2))
        try await echo("too soon after the others to be noted at once", on: socket)
        try await advance(by: .seconds(999))
        try await echo("in time", on: socket)
        try await advance(by: .seconds(1001))
        try await waitUntil("the connection has ended") { engine.exchangeCount == 0 }
        #expect(await thrown { try await socket.receive() }?.transport?.cause == .idleTimeout)
    }

    /// Returns once the engine has woken to look at its limits.
    private func advance(by span: Duration) async throws {
        try await waitUntil("the engine sleeps") { !clock.pendingSleeps.isEmpty }
        clock.advance(by: span)
        try await waitUntil("it sleeps again") { !clock.pendingSleeps.isEmpty || engine.exchangeCount == 0 }
    }
}
