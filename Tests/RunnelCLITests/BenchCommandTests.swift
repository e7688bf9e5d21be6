import Glibc
import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct BenchCommandTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    @Test(arguments: ["http", "sse", "chat", "download", "upload", "ws"])
    func eachKindRunsAgainstItsOwnServer(kind: String) async throws {
        let result = try await shell.run(
            "bench", kind, "--count", "2", "--size", "1k", "--format", "json", "--html", "r.html")
        #expect(
            try result.code == 0 && result.output.text.includes("\"completed\":2,")
                && shell.scratch.text("r.html").includes("<svg"))
    }

    @Test func theOwnChatServerIsNeverEarlyAndCountsItsTokens() async throws {
        let (server, url) = try await shell.serve("")
        let result = try await shell.run(
            "bench", "chat", url + "/v1/chat/completions?ttft=60ms&tokens_per_second=50", "--count", "2",
            "--max-tokens", "4",
            "--prompt-words", "9", "--slo", "latency=1h", "--require",
            ".ttft_ms.min >= 60 and .latency_ms.min >= 120 and .input_tokens == 18 and .output_tokens == 8 and .good_requests == 2"
        )
        #expect(result.code == 0 && result.output.text.includes("first token"))
        withExtendedLifetime(server) {}
    }

    @Test(
        arguments: [
            ("", 22, "503"), ("--require '.latency_ms.p99 < 60000'", 22, "503"),
            ("--require '.error_rate < 0.6'", 0, "first error"),
            ("--require '.error_rate < 0.1'", 99, ".error_rate is 0.5"),
            ("-c 1,2 --require '.errors == 0'", 99, "With 1 connection"),
        ] as [(String, Int32, String)])
    func aRequirementDecidesTheExitCode(flags: String, code: Int32, words: String) async throws {
        let server = try LoopbackServer(.text(status: 503), .text())
        let result = try await shell.run(script: "runnel bench http $1 --count 2 " + flags, server.url("/"))
        #expect(result.fails(code, saying: words) && result.output.text.includes("completed"))
    }

    @Test func aFeedRunsAgainstItsOwnServer() async throws {
        let result = try await shell.run(
            script: "runnel bench feed -c 3 --count 2 --require '.delivered == 6' --html r.html")
        #expect(try result.code == 0 && shell.scratch.text("r.html").includes("Lag over time"))
    }

    @Test func aPublisherAtAnotherOriginGetsItsOwnHeadersAndNoneOfTheSubscribers() async throws {
        let (feed, publisher) = (
            try LoopbackServer(.events([":\n"]).fault(.stall, at: .end)), try LoopbackServer(.text())
        )
        let flags =
            #"-G -d topic=a -H 'X-Key: a' --token-command 'echo t' --publish-header 'X-Writer: b' --publish-body '["{{mark}}"]'"#
        let result = try await shell.run(
            script: "runnel bench feed $1 --publish $2 --count 1 --grace 5 " + flags, feed.url("/"), publisher.url("/"))
        let names: [HeaderName] = ["X-Key", .authorization, "X-Writer", .contentType]
        #expect(result.fails(18, saying: "1 did not arrive") && feed.requests.first?.target == "/?topic=a")
        #expect(names.map { feed.requests.first?.headers[$0] } == ["a", "Bearer t", nil, nil])
        #expect(names.map { publisher.requests.first?.headers[$0] } == [nil, nil, "b", "application/json"])
    }

    @Test func aSearchPrintsEachTrialAndIsExit99IfNonePasses() async throws {
        let server = try LoopbackServer(.text(status: 503))
        let result = try await shell.run(
            script: "runnel bench http $1 --find connections -c 2 --slo latency=1s --duration 0.1 --html r.html",
            server.url("/"))
        #expect(result.fails(99, saying: "Trial 2, 1 connection: failed") && result.errors.includes("no load"))
        #expect(try shell.scratch.text("r.html").includes("latency within 1000 ms"))
    }

    @Test(arguments: [
        ("http --find rate", "--slo"), ("http --slo ttft=1s", "latency=50ms"),
        ("sse --slo latency=1s", "http, chat and ws"),
        ("http --slo latency=1s --find rate --rate 1,2", "one value"),
        ("http --slo latency=1s --find rate --attain 99", "0.95"),
        ("http --slo latency=1s --find connections --rate 1", "--rate"), ("chat --input-tokens 9-1", "500-2000"),
        ("chat --output-tokens 9 --max-tokens 9", "cannot"), ("chat --speed 2", "--replay"),
        ("chat --replay f --rate 1", "cannot"),
        ("feed --publish-body x", "{{mark}}"), ("feed --send x", "ws://"), ("http --ramp 1", "feed"),
    ])
    func flagsOfCapacityThatCannotWorkAreRefused(flags: String, words: String) async throws {
        #expect(try await shell.run(script: "runnel bench " + flags).fails(2, saying: words))
    }

    @Test func aSilentServerIsNoSuccess() async throws {
        let server = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        let result = try await shell.run(
            script: "runnel bench http $1 -c 2 --duration 0.5 --grace 0.1 --html r.html --log log", server.url("/"))
        #expect(result.fails(28, saying: "--grace") && result.output.text.includes("2 (unfinished: 2)"))
        #expect(try shell.scratch.text("r.html").includes("class=bad><b>2 (unfinished: 2)"))
        #expect(try shell.scratch.text("log").pieces(between: "\n").count { $0.includes("\"unfinished\"") } == 2)
    }

    @Test(
        arguments: [
            ("--requests bad", 26, "line 2"), ("--log absent/log", 23, "absent/log"), ("--streams 2", 2, "--streams"),
            ("--fail-if '.ok == false'", 22, "{\"ok\":false}"),
        ] as [(String, Int32, String)])
    func eachFailureHasItsCode(flags: String, code: Int32, words: String) async throws {
        let server = try LoopbackServer(.text(#"{"ok":false}"#))
        try shell.scratch.write("bad", "{\"path\":\"/\"}\n{}\n")
        #expect(
            try await shell.run(script: "runnel bench http $1 --count 2 " + flags, server.url("/")).fails(
                code, saying: words))
    }

    @Test(arguments: [SIGKILL, SIGINT])
    func aPageIsReplacedOnlyByAWholeOne(signal: Int32) async throws {
        let server = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        try shell.scratch.write("r.html", "earlier")
        let child = try shell.start(script: "exec runnel bench http $1 --duration 1h --html r.html", [server.url("/")])
        try await waitUntil("the load has begun") { server.requests.count == 1 }
        _ = try await child.finish(signal: signal)
        #expect(try shell.scratch.text("r.html").hasSuffix(signal == SIGKILL ? "earlier" : "</html>\n"))
    }

    @Test func bodiesArePostedInTurn() async throws {
        let server = try LoopbackServer(.text())
        try shell.scratch.write("bodies", "\u{FEFF}{\"a\":1}\r\n\r\n[2]\r\n")
        #expect(try await shell.run("bench", "http", server.url("/"), "--bodies", "bodies", "--count", "3").code == 0)
        #expect(server.requests.map(\.text) == [#"{"a":1}"#, "[2]", #"{"a":1}"#])
        #expect(server.requests.allSatisfy { $0.method == .post && $0.headers.contentType == .json })
    }

    @Test(arguments: [
        ("http $1 -d 10s", "--duration"), ("http $1 -c 1,2 --rate 1,2", "Only one"), ("http $1 -c 1,", "--connections"),
        ("http $1 --model m", "is for runnel bench chat"), ("chat $1 --slo fast", "ttft="),
        ("chat $1 --slo ttft=500", "units"), ("ws $1 --http2-prior-knowledge", "is for runnel bench http, sse"),
        ("http $1 --requests a -X PUT", "cannot be used with"),
        ("http $1 --arrivals poisson", "--rate"),
        ("http $1 --start-at 1800000000000", "in seconds"), ("http $1 --require '.a <'", "--require"),
        ("chat $1 --json 3", "JSON object"),
        ("chat $1 --request-rate 2", "--rate?"), ("merge", "files"), ("merge a -c 2", "does not take"),
        ("compare a", "two files"),
    ])
    func aMistakeIsRefusedBeforeAnyRequest(arguments: String, words: String) async throws {
        let server = try LoopbackServer(.text())
        #expect(
            try await shell.run(script: "runnel bench " + arguments, server.url("/")).fails(2, saying: words)
                && server.requests.isEmpty)
    }

    @Test func aLogReplacesNoInputAndOutlastsARunThatCannotStart() async throws {
        let server = try LoopbackServer(.text("ok"))
        let line = #"{"path": "/a"}"# + "\n"
        try shell.scratch.write("kept", line)
        let bench = "runnel bench http \"$1\" --count 2 --log kept "
        #expect(try await shell.run(script: bench + "--requests ./kept", server.url("/")).fails(2, saying: "same file"))
        #expect(try await shell.run(script: bench + "--streams 2", server.url("/")).code == 2)
        #expect(try shell.scratch.text("kept") == line)
        #expect(try await shell.run(script: bench, server.url("/")).code == 0)
        #expect(try shell.scratch.text("kept").split(separator: "\n").map { $0.hasPrefix(#"{"due""#) } == [true, true])
    }

    /// The manual's recipe as it is written, with two workers on this machine.
    @Test(.enabled(if: Installed.has("parallel"), "GNU parallel is not installed"))
    func severalMachinesAreStartedByParallelAndMerged() async throws {
        let manual = URL(filePath: #filePath).appending(path: "../../../docs/benchmarking.md").standardized.path
        let lines = try TextFile.lines(of: File(manual, .read)).drop { $0 != "## Several machines" }
        let recipe = lines.drop { $0 != "```sh" }.dropFirst().prefix { $0 != "```" }.joined(separator: "\n")
        let server = try LoopbackServer(recordedRequestLimit: 0) { _ in .text("ok").throttled(bytesPerSecond: 10) }
        // A busy machine needs more than the recipe's five seconds to start both.
        let later = "date() { echo $(($(command date +%s) + 30)); }"
        let script =
            "\(later); export TMPDIR=$PWD; HOSTS=:,127.0.0.1; URL=$1; TIME=2; \(recipe) --format json >merged.json"
        // It stands in for ssh, and runs the command here. Like sshd it sets SHELL, without which parallel runs nothing.
        let ssh = #"while [ "$1" != -- ]; do shift; done; shift; SHELL=/bin/sh exec sh -c "$*""#
        try shell.scratch.write("ssh", "#!/bin/sh\n\(ssh)\n")
        let result = try await shell.run(
            script: "chmod +x ssh; unset SHELL; export PARALLEL_SSH=$PWD/ssh; " + script, server.url("/"))
        try #require(result.code == 0, "\(result.errors)")
        let check = ".new.settings.connections == 128 and .new.completed > 0 and .change_percent.completed == 0"
        #expect(try await shell.run("bench", "compare", "merged.json", "merged.json", "--require", check).code == 0)
        #expect(try shell.scratch.text("merged.html").includes("2 merged"))
    }

    @Test func itRaisesItsDescriptorLimitAndReportsAfterCtrlC() async throws {
        let server = try LoopbackServer(.events([]).fault(.stall, at: .end))
        let child = try shell.start(
            script: "ulimit -Sn 40 && exec runnel bench sse $1 -c 80 --duration 1h", [server.url("/")])
        try await waitUntil("all are connected") { server.requests.count == 80 }
        let result = try await child.finish(signal: SIGINT)
        #expect(result.code == 130 && result.output.text.includes("errors       0"))
    }

    @Test(arguments: [("1ms", "first missed with 1 connection, where 0%"), ("10m", "Every request met the goals")])
    func aSweepNamesTheLoadThatMissesItsGoals(goal: String, words: String) async throws {
        let result = try await shell.run(script: "runnel bench chat -c 1,2 --count 2 --max-tokens 2 --slo ttft=\(goal)")
        #expect(result.code == 0 && result.errors.includes(words), "\(result.errors)")
    }
}
