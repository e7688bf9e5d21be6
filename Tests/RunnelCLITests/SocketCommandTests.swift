import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCLI

struct SocketCommandTests {
    private let shell: Shell
    private let server: LoopbackServer

    init() throws {
        shell = try Shell()
        server = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                guard request.path == "/close" else { return try peer.echo() }
                try peer.send(.text("{\"n\":1}"))
                try peer.close(
                    CloseFrame(code: request.target.hasSuffix("?bad") ? 4001 : 1000, reason: "bad key"))
            }
        }
    }

    private func run(_ input: String, _ flags: String, path: String = "/") async throws -> Child.Result {
        try await shell.run(script: "printf '\(input)' | runnel ws $1 \(flags)", "ws://127.0.0.1:\(server.port)\(path)")
    }

    @Test func linesGoOutAndMessagesComeBack() async throws {
        #expect(try await run("a\\r\\n\\nb\\rc", "--send first --count 4").prints("first\na\n\nb\rc\n"))
        #expect(
            try await run("\\377\\n", "--binary --format json --count 1").prints(
                "{\"type\":\"binary\",\"base64\":\"/w==\"}\n"))
        #expect(
            try await run("a\\nEND\\nb", "--until END --format json").prints("{\"type\":\"text\",\"data\":\"a\"}\n"))
        #expect(try await run("a", "--linger 0").code == 0)
        #expect(try await run("a\\n\\377", "").fails(26, saying: "Line 2"))
    }

    @Test func endingsHaveTheirCodes() async throws {
        let closed = try await run("", "--select .n", path: "/close")
        #expect(closed.fails(0, saying: "bad key") && closed.output.text == "1\n")
        #expect(try await run("", "--until END", path: "/close").fails(18, saying: "end marker"))
        #expect(try await run("", "", path: "/close?bad").fails(22, saying: "4001: bad key"))
        #expect(
            try await run("", "--reconnect --retry-delay 0 --count 2 -s", path: "/close?bad").prints(
                "{\"n\":1}\n{\"n\":1}\n"))
    }

    @Test func thePromptEditsAndRemembers() {
        var editor = LineEditor()
        let keys =
            "helo\u{1B}[Dl\r" + "é🌊\u{7F} x y\u{17}\u{1}>\n" + "draft\u{1B}[A\u{1B}[A!\r" + "kept\u{10}\u{E}\r\u{4}"
        #expect(
            keys.utf8.compactMap { editor.take($0) } == [
                .line("hello"), .line(">é x "), .line("hello!"), .line("kept"), .end,
            ])
        _ = "0123456789".utf8.map { editor.take($0) }
        #expect(editor.rendered(width: 8) == "> 56789\u{1B}7\u{1B}8")
    }

    @Test(arguments: ["", "--reconnect"])
    func inputLeftUnsentIsCounted(flag: String) async throws {
        let received = Locked(0)
        let early = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                _ = try peer.receive()
                try peer.send(.text("hello"))
                try peer.send(raw: Data([0x88, 2, 0x03, 0xE8]))
                received.replace(with: 1)
                while try peer.receive() != nil { received.withLock { $0 += 1 } }
            }
        }
        try shell.scratch.write("in", String(repeating: String(repeating: "x", count: 1023) + "\n", count: 30_000))
        let result = try await shell.run(script: "runnel ws $1 \(flag) <in", early.url("/"))
        let count = try #require(result.errors.pieces(between: " ").compactMap { Int($0) }.last)
        #expect(result.fails(18, saying: "messages unsent") && result.output.text == "hello\n")
        try await early.waitForClosedConnections()
        // A message that was written after the close may be read, and is still not counted as sent.
        #expect(count < 30_000 && count + received.current >= 30_000)
    }

    @Test func anUnansweredCloseFailsAfterSendingUnlessAFlagStoppedIt() async throws {
        let rude = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                if let message = try peer.receive() { try peer.send(message) }
                try peer.stall()
            }
        }
        func start(_ flags: String) throws -> Child {
            try shell.start(script: "echo a | runnel ws $1 \(flags)", [rude.url("/")])
        }
        let children = try ["--linger 0.1", "--count 1", "--until a"].map(start)
        #expect(try await children[0].finish().fails(18, saying: "answer"))
        #expect(try await children[1].finish().prints("a\n"))
        #expect(try await children[2].finish().prints(""))
    }

    @Test func theTimeLimitFailsEvenTheCloseAfterAStopFlag() async throws {
        let rude = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                try peer.send(.text("a"))
                try peer.stall()
            }
        }
        #expect(
            try await shell.run("ws", rude.url("/"), "--count", "1", "--max-time", "2").fails(28, saying: "--max-time"))
    }
}
