import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The flags that make a feed a service.
struct ServiceFlagTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    private func run(_ command: MessageCommandKind, _ messages: [String], _ flags: String) async throws -> Child.Result
    {
        let server = try LoopbackServer { $0.index == 0 ? command.reply(to: $0, messages) : .text(status: 204) }
        return try await shell.run(script: "runnel \(command) \"$1\" --retry-delay 1ms \(flags)", server.url("/"))
    }

    @Test(arguments: MessageCommandKind.allCases)
    func aBatchHasItsCountAndItsLastPosition(command: MessageCommandKind) async throws {
        let flags =
            #"--cursor .n --cursor-param since --select .n --count 3 --batch 2 --batch-wait 1h --exec 'echo $RUNNEL_COUNT $RUNNEL_ID: $(cat)'"#
        #expect(try await run(command, (1...4).map { #"{"n":\#($0)}"# }, flags).prints("2 2: 1 2\n1 3: 3\n"))
    }

    @Test func aTimeLimitEndsTheWholeGroup() async throws {
        let result = try await run(
            .lines, ["a"], "--exec-timeout 1 --exec-retry 1 --exec 'sleep 1000 & echo $! >>ids; wait'")
        #expect(result.fails(123, saying: "took longer than 1 s"))
        for id in ((try? shell.scratch.text("ids")) ?? "").split(separator: "\n") {
            // One that nobody reaps stays as a zombie, without a command line.
            try await waitUntil("it has ended") {
                ((try? File("/proc/\(id)/cmdline", .read).readAll(limit: 100)) ?? Data()).isEmpty
            }
        }
    }

    @Test(.enabled(if: Installed.has("jq"), "jq is not installed"))
    func aProgramsErrorDamagesItsMessage() async throws {
        let messages = [#"{"n":1}"#, #"{"n":"x"}"#, #"{"n":3}"#]
        let failed = try await run(.lines, messages, "--select '.n + 1'")
        #expect(failed.code == 8 && failed.output.text == "2\n4\n")
        #expect(try await run(.lines, messages, "--select '.n + 1' --dead-letter bad").fails(0, saying: "1 "))
        #expect(try JSONDecoder().decode(DeadLetter.self, from: shell.scratch.data("bad")).data.text == messages[1])
        #expect(try await run(.lines, messages, "--select '.n + 1' --dead-letter absent/bad").code == 23)
    }

    @Test(arguments: ["12345678901234567890", #""7""#])
    func aPositionKeepsItsTypeInTheBodyAcrossRuns(position: String) async throws {
        let server = try LoopbackServer {
            $0.index == 0 ? .events([#"{"at":\#(position)}"# + "\n"]) : .text(status: 204)
        }
        let script =
            #"runnel lines "$1" --json '{"topic": "a"}' --cursor .at --cursor-into .from.at --state state --count 1"#
        for _ in 0..<2 { #expect(try await shell.run(script: script, server.url("/")).code == 0) }
        #expect(
            server.requests.map { $0.text.filter { $0 != " " } } == [
                #"{"topic":"a"}"#, #"{"topic":"a","from":{"at":\#(position)}}"#,
            ])
    }

    @Test func stepsRunInTheirOrder() async throws {
        let server = try LoopbackServer { request in .webSocket(for: request) { try $0.echo() } }
        try shell.scratch.write("secrets", "\u{FEFF}b\r\n\r\n{\"ok\":true}\r\n")
        let script =
            #"runnel ws "$1" --send a --send-file secrets --expect .ok --send-command 'echo c; echo d' --count 4"#
        #expect(try await shell.run(script: script, server.url("/")).prints("a\nb\nc\nd\n"))
        #expect(try await shell.run("ws", server.url("/"), "--send-command", "echo a; exit 1").code == 26)
    }

    @Test func anAnswerAsTextNeedsText() async throws {
        let call =
            #"{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"f"}}]},"finish_reason":"tool_calls"}]}"#
        #expect(try await run(.sse, [call], "--json {} --answer text").code == 8)
        let cut = try await run(.sse, [#"{"choices":[{"delta":{"content":"a"}}]}"#], "--json {} --answer json")
        #expect(cut.code == 18 && cut.output.isEmpty)
    }

    @Test(arguments: [
        "lines --batch 2", "lines --exec-retry 2", "lines --cursor .a --cursor-into .b",
        "ws --cursor .a --cursor-into .b --send text",
        "sse --answer text --select .a", "sse --answer json --until END", "ws --heartbeat-interval 1",
    ])
    func aFlagThatCouldHaveNoEffectIsRefused(flags: String) async throws {
        let server = try LoopbackServer(.text(status: 204))
        #expect(
            try await shell.run(script: "runnel \(flags) \"$1\"", server.url("/")).code == 2 && server.requests.isEmpty)
    }

    @Test(.enabled(if: Installed.has("jq"), "jq is not installed"))
    func aMessageOfTheDialogueIsStillChecked() async throws {
        #expect(try await run(.ws, [#"{"a":1"#], #"--reply '"ack"' --select .a"#).code == 8)
        #expect(try await run(.ws, [#"{"ok":true}"#, "ping"], "--expect .ok --select '.ok + 1'").code == 0)
        #expect(
            try await run(.ws, [#"{"ok":true,"error":5}"#], #"--expect .ok --fail-if '.error | test("x")'"#).code == 8)
    }

    @Test func aPlainPathRepliesWithExactDigits() async throws {
        let heard = Locked("")
        let server = try LoopbackServer { request in
            .webSocket(for: request) { peer in
                try peer.send(.text(#"{"ping":9007199254740993}"#))
                heard.replace(with: try peer.receive()?.data.text ?? "")
                try peer.close()
            }
        }
        #expect(
            try await shell.run("ws", server.url("/"), "--reply", ".ping").prints("")
                && heard.current == "9007199254740993")
    }
}
