import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Positions, the log file, `--exec` and time limits.
struct FeedCommandTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    /// A feed of the jobs 1 to 4, which resumes after `since`.
    private func jobs(_ command: MessageCommandKind) throws -> (server: LoopbackServer, arguments: [String]) {
        let server = try LoopbackServer { request in
            command.reply(to: request, (1...4).filter { $0 > request.since ?? 0 }.map { #"{"id":\#($0)}"# })
        }
        let flags = "--cursor .id --cursor-param since --state state --no-reconnect --select .id"
        return (server, [command.rawValue, server.url("/")] + flags.pieces(between: " "))
    }

    private func run(_ arguments: [String]) async throws -> Child.Result { try await shell.start(arguments).finish() }

    private func waitForFile(_ name: String) async throws {
        try await waitUntil("\(name) exists", timeout: .seconds(60)) { shell.scratch.files.contains(name) }
    }

    @Test(arguments: MessageCommandKind.allCases)
    func aFilteredMessageMovesThePositionAndAFailedOneDoesNot(command: MessageCommandKind) async throws {
        let (server, arguments) = try jobs(command)
        let failed = try await run(arguments + ["--where", ".id == 1", "--fail-if", ".id == 3"])
        #expect(failed.code == 22 && failed.output.text == "1\n")
        #expect(try await run(arguments).prints("3\n4\n") && server.requests.map(\.since) == [nil, 2])
    }

    @Test(arguments: MessageCommandKind.allCases)
    func aCommandThatFailsOrIsKilledGetsItsMessageAgain(command: MessageCommandKind) async throws {
        let (server, arguments) = try jobs(command)
        let failed = try await run(arguments + ["--exec", "cat; [ $RUNNEL_ID != 2 ] || exit 7"])
        #expect(failed.fails(123, saying: "exit 7, at the position 2") && failed.output.text == "1\n2\n")
        let killed = try await run(arguments + ["--exec", "cat; [ $RUNNEL_ID != 3 ] || kill -9 $PPID"])
        #expect(killed.code == -9 && killed.output.text == "2\n3\n")
        #expect(try await run(arguments + ["--exec", "cat"]).prints("3\n4\n"))
        #expect(server.requests.map(\.since) == [nil, 1, 2])
    }

    @Test func aMessageStaysTextAndNeedNotBeRead() async throws {
        let text = "$(touch made) `touch made` '; touch made"
        try shell.scratch.write("in", "event: e $HOME\nid: \(text)\ndata: \(text)\n\n")
        let script = #"RUNNEL_ID=old runnel sse - --exec 'printf "%s|%s|" "$RUNNEL_EVENT" "$RUNNEL_ID"; cat' <in"#
        #expect(
            try await shell.run(script: script).prints("e $HOME|\(text)|\(text)\n") && shell.scratch.files == ["in"])
        let large = "(head -c 3000000 /dev/zero; echo; echo b) | runnel lines - --exec 'echo ran'"
        #expect(try await shell.run(script: large).prints("ran\nran\n"))
    }

    @Test func aSignalStopsTheCommandAndADurationWaitsForIt() async throws {
        let (server, arguments) = try jobs(.sse)
        let child = try shell.start(
            arguments + ["--exec", "trap 'echo cleaned; kill $!; exit 0' TERM; sleep 100 & touch started; wait"])
        try await waitForFile("started")
        let stopped = try await child.finish(signal: SIGTERM)
        #expect(stopped.code == 143 && stopped.output.text == "cleaned\n")
        #expect(try await run(arguments + ["--duration", "3", "--exec", "sleep 3; cat"]).prints("1\n"))
        #expect(try await run(arguments).prints("2\n3\n4\n") && server.requests.map(\.since) == [nil, 1])
    }

    /// The command stops the server for longer than each limit.
    @Test func timeInTheCommandIsNoSilenceOfASocket() async throws {
        let (server, url) = try await shell.serve("")
        let script = """
            mkfifo input && runnel ws $1/echo --send slow --idle-timeout 3 --ping-interval 0.2 --ping-timeout 3 --count 2 \
                --exec "[ -e over ] || { kill -STOP $2; sleep 4; kill -CONT $2; echo next >input; touch over; }; cat" <>input
            """
        #expect(try await shell.run(script: script, url, "\(server.id)").prints("slow\nnext\n"))
        try await server.finish(signal: SIGTERM)
    }

    /// The server is stopped first and continued last, so nothing has come when the command wakes.
    @Test(arguments: ["sse $1/feed?interval=1", "ws $1/echo --send a --ping-interval 10ms --ping-timeout 3"])
    func timeSpentStoppedIsNoSilence(command: String) async throws {
        let (server, url) = try await shell.serve("")
        let script = """
            { mkfifo input; runnel \(command) --idle-timeout 3 --no-reconnect --count 2 <>input >out &
            until [ -s out ]; do sleep 0.05; done
            kill -STOP $2; sleep 0.1; kill -STOP $!; sleep 4; kill -CONT $!; sleep 0.2; kill -CONT $2
            echo b 1<>input; wait $! && wc -l <out; }
            """
        let result = try await shell.run(script: script, url, "\(server.id)")
        #expect(result.prints("2\n"), "\(result.errors)")
        try await server.finish(signal: SIGTERM)
    }

    @Test func aRepeatedErrorOrEndingWithoutAPositionStillCounts() async throws {
        let server = try LoopbackServer { request in
            let first = request.headers[.lastEventID] == nil ? "id: 1\ndata: {}\n\n" : ""
            return .events([first + #"data: {"error":"busy","last":true}"# + "\n\n"])
        }
        for _ in 0..<2 {
            #expect(try await run(["sse", server.url("/"), "--state", "a", "-d", "x"]).fails(22, saying: "busy"))
            #expect(try await run(["sse", server.url("/"), "--state", "b", "--until-match", ".last"]).code == 0)
        }
        #expect(server.requests.count == 4)
    }

    @Test func aLogIsFollowedWithoutAStateToo() async throws {
        let gate = Gate()
        let server = try LoopbackServer(.events(["a\n", "b\n"]).fault(.wait(gate), at: .body(after: 2)))
        let child = try shell.start(["lines", server.url("/"), "-o", "log"])
        try await waitUntil("the first line is written") { (try? shell.scratch.text("log")) == "a\n" }
        try File.move(shell.scratch["log"], to: shell.scratch["log.1"])
        gate.open()
        #expect(try await child.finish().prints("") && ["log.1", "log"].map(shell.scratch.text) == ["a\n", "b\n"])
    }

    @Test func aPositionThatNoHeaderCanCarryIsPassedOver() async throws {
        let server = try LoopbackServer(.events([#"data: {"id":"1"}"# + "\n\n" + #"data: {"id":"2\n"}"# + "\n\n"]))
        let arguments = ["sse", server.url("/"), "--cursor", ".id", "--state", "state", "--no-reconnect"]
        #expect(try await run(arguments).code == 0)
        #expect(try await run(arguments).prints("") && server.requests.map { $0.headers[.lastEventID] } == [nil, "1"])
    }

    @Test func aFeedWithoutPositionsCannotBeResumed() async throws {
        let server = try LoopbackServer { MessageCommandKind.sse.reply(to: $0, ["a"]) }
        let result = try await run(["sse", server.url("/"), "--state", "state"])
        #expect(result.fails(8, saying: "--cursor") && result.output.text == "a\n" && server.requests.count == 1)
    }

    @Test(arguments: MessageCommandKind.allCases)
    func anotherFeedsStateIsRefusedUnlessItIsAdopted(command: MessageCommandKind) async throws {
        var (server, arguments) = try jobs(command)
        #expect(try await run(arguments + ["--count", "1"]).prints("1\n"))
        arguments[1] = server.url("/other")
        #expect(try await run(arguments).fails(2, saying: "--adopt-state"))
        #expect(try await run(arguments + ["--adopt-state"]).prints("2\n3\n4\n") && server.requests.count == 2)
    }

    @Test func aReaderThatGoesIsAFailureWithAState() async throws {
        let server = try LoopbackServer(.events(["id: 1\ndata: a\n\n"]).fault(.stall, at: .end))
        let script = "{ runnel sse $1 $2; echo $? >code; } | head -n 1 >first; cat code"
        #expect(try await shell.run(script: script, server.url("/"), "").prints("0\n"))
        let result = try await shell.run(script: script, server.url("/"), "--state state")
        #expect(result.output.text == "23\n" && result.errors.includes("--exec"))
        #expect(try await shell.run(script: script, server.url("/"), "--state other --exec cat").output.text == "23\n")
    }
}
