import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// The flags that filter and end `sse`, `lines` and `ws`, and errors inside a stream.
struct MessageFlagTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    private func run(_ command: MessageCommandKind, _ messages: [String], staysOpen: Bool = true, _ flags: String...)
        async throws -> Child.Result
    {
        let server = try LoopbackServer { command.reply(to: $0, messages, ending: staysOpen ? .stall : nil) }
        defer { server.stop() }
        return try await shell.start([command.rawValue, server.url("/"), "--no-reconnect"] + flags).finish()
    }

    private func post(_ body: Reply, _ flags: String...) async throws -> Child.Result {
        let server = try LoopbackServer(body)
        defer { #expect(server.requests.count == 1) }
        return try await shell.start(["sse", server.url("/"), "--json", "{}"] + flags).finish()
    }

    @Test(arguments: MessageCommandKind.allCases)
    func filtersAndCountsMessages(command: MessageCommandKind) async throws {
        let messages = ["text", #"{"n":[1,2],"a":1}"#, #"{"n":[3],"a":9}"#, #"{"a":2}"#, #"{"n":[4],"a":2}"#, "{}"]
        let result = try await run(
            command, messages, "--where", ".a", "--where", ".a < 5", "--select", ".n[]", "--count", "2")
        #expect(result.prints("1\n2\n4\n"))
    }

    @Test(arguments: MessageCommandKind.allCases)
    func endsAndFailsBeforeFiltering(command: MessageCommandKind) async throws {
        let messages = [#"{"t":"a"}"#, #"{"t":"b","last":true}"#, "END"]
        #expect(try await run(command, messages, "--until-match", ".last", "--select", ".t", "-j").prints("ab"))
        #expect(try await run(command, messages, "--until-match", ".last", "--where", ".no").prints(""))
        #expect(try await run(command, messages, "--until", "END", "--include-end", "--where", ".no").prints("END\n"))

        let failed = try await run(command, messages, "--until-match", ".last", "--fail-if", ".last", "--select", ".t")
        #expect(failed.fails(22, saying: messages[1]) && failed.output.text == "a\n")
        #expect(try await run(command, messages, "--until", messages[1], "--fail-if", ".last").code == 22)
        #expect(try await run(command, messages, staysOpen: false, "--until-match", ".no").code == 18)
        #expect(try await run(command, ["{}", "[DONE]"], "--until-match", ".no", "--select", ".").code == 18)
    }

    @Test func aMistakeIsShownBeforeConnecting() async throws {
        let result = try await shell.run("lines", "-", "--cursor", ".a | length", "--cursor-param", "p")
        #expect(result.fails(2, saying: "character 4") && result.errors.includes("\n  .a | length\n     ^\n"))
        #expect(try await shell.run("lines", "-", "--where", ".a | | 1").fails(2, saying: "syntax error"))
        for (flags, part) in [
            ("lines --cursor .id", "needs --cursor-param"), ("ws --state s", "needs --cursor"),
            ("lines --cursor-param p", "needs --cursor"), ("sse --exec cat -o log", "--exec"),
            ("sse --cursor-param=", "takes a name"),
        ] {
            #expect(try await shell.run(script: "runnel \(flags) 127.0.0.1:0").fails(2, saying: part))
        }
        #expect(shell.scratch.files.isEmpty)
    }

    @Test func anErrorIsReportedAndTheStreamIsReadToItsEnd() async throws {
        let events = ["data: {\"t\":\"a\"}\n\n", "error: no\u{1B}room\n\n", "data: {\"t\":\"b\"}\n\n"]
        for reply in [Reply.events(events), .events(events).fault(.cut, at: .end)] {
            let result = try await post(reply, "--select", ".t", "--reconnect", "--until", "END", "--silent")
            #expect(result.code == 22 && result.output.text == "a\nb\n")
            #expect(result.errors == "runnel: The server reported an error: no\\x1broom\n")
        }
        let whole = Reply.events([events.joined()])
        #expect(try await post(whole, "--select", ".t", "--count", "1").prints("a\n"))
        #expect(try await post(whole, "--select", ".t", "--count", "2").code == 22)
        #expect(try await post(whole.fault(.stall, at: .end), "--duration", "3").code == 22)
        #expect(try await post(whole, "--select", ".t", "--no-check-errors").prints("a\nb\n"))
    }

    @Test func anUnfinishedAnswerFailsUnlessAFlagStopsIt() async throws {
        let start = "data: {\"type\":\"message_start\"}\n\n"
        #expect(try await post(.events([start])).fails(18, saying: "message_stop"))
        #expect(try await post(.events([start, "data: [DONE]"]), "--select", ".type").code == 18)
        #expect(try await post(.events([start, "data: [DONE]"]), "--until", "[DONE]").code == 0)
        #expect(try await post(.events([start]), "--count", "1").code == 0)

        let cut = Reply.events([start, "event: stop\ndata: {\n"])
        #expect(try await post(cut, "--until-event", "stop").code == 0)
        #expect(try await post(cut, "--until-event", "stop", "--include-end").code == 18)
    }

    @Test func aFeedIsCheckedOnlyOnRequest() async throws {
        let record = #"{"error":"disk full"}"#
        #expect(try await run(.lines, [record], staysOpen: false).prints(record + "\n"))
        #expect(try await run(.lines, [record], staysOpen: false, "--check-errors").fails(22, saying: "disk full"))
        let script = "printf 'event: error\\ndata: busy\\n\\n' | runnel sse -"
        #expect(try await shell.run(script: script).prints("busy\n"))
        #expect(try await shell.run(script: script + " --check-errors").fails(22, saying: "busy"))
    }

    @Test func noContentIsASuccessWithADuration() async throws {
        #expect(try await post(.text(status: 204), "--duration", "1m").prints(""))
    }
}
