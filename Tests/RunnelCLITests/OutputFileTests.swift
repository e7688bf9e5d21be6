import Glibc
import RunnelCore
import RunnelTesting
import TestSupport
import Testing

/// What `request -o` and `--fail-with-body` leave behind.
struct OutputFileTests {
    private static let long: String = String(repeating: "tide ", count: 400_000)

    private let shell: Shell

    init() throws {
        shell = try Shell()
        try shell.scratch.write("out", "earlier")
    }

    private var isUntouched: Bool {
        get throws { try shell.scratch.text("out") == "earlier" && shell.scratch.files == ["out"] }
    }

    @Test(
        arguments: [
            (Reply.Fault.cut, "runnel request $1 -o out", 18), (.stall, "runnel request $1 -o out --max-time 1", 28),
            (.stall, "ulimit -f 16; runnel request $1 -o out", 23),
        ] as [(Reply.Fault, String, Int32)])
    func aFailureLeavesTheEarlierFile(fault: Reply.Fault, script: String, code: Int32) async throws {
        let server = try LoopbackServer(.text(Self.long).fault(fault, at: .body(after: 500_000)))
        #expect(try await shell.run(script: script, server.url("/")).code == code)
        #expect(try isUntouched)
    }

    @Test(arguments: [SIGTERM, SIGKILL])
    func aSignalLeavesTheEarlierFile(signal: Int32) async throws {
        let server = try LoopbackServer(.text(Self.long).fault(.stall, at: .body(after: 500_000)))
        let child = try shell.start(["request", server.url("/"), "-o", "out"])
        try await waitUntil("half is sent") { server.bodyBytesSent >= 500_000 }
        #expect(try await child.finish(signal: signal).code != 0)
        #expect(try isUntouched)
    }

    @Test func aLinkIsFollowedAndAFIFOIsWrittenDirectly() async throws {
        let server = try LoopbackServer(.text("new"))
        let script = """
            ln -s out link && runnel request $1 -o link && test -L link && cat out
            mkfifo pipe; cat pipe & runnel request $1 -o pipe; wait; test -p pipe
            """
        #expect(try await shell.run(script: script, server.url("/")).prints("newnew"))
    }

    @Test(arguments: ["request", "upload -d a", "sse", "lines", "ws"])
    func failWithBodyPrintsAllOfAnError(command: String) async throws {
        let server = try LoopbackServer(.text(Self.long, status: 400))
        let result = try await shell.run(script: "runnel \(command) $1 --fail-with-body", server.url("/"))
        #expect(result.code == 22 && result.output.text == Self.long)
    }

    @Test func failWithBodyWritesOnlyTheLastAttemptToTheFile() async throws {
        let server = try LoopbackServer(.text("first", status: 503), .text("last", status: 500))
        let result = try await shell.run(
            script: "runnel request $1 -o out --fail-with-body --retry 1 --retry-delay 0", server.url("/"))
        #expect(try result.code == 22 && shell.scratch.text("out") == "last")
    }

    @Test func failWithBodyKeepsTheStatusAndTheFileIfTheBodyIsCut() async throws {
        let server = try LoopbackServer(.text("sorry", status: 500).fault(.cut, at: .body(after: 2)))
        #expect(
            try await shell.run("request", server.url("/"), "-o", "out", "--fail-with-body").fails(22, saying: "500"))
        #expect(try isUntouched)
    }
}
