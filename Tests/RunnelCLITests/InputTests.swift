import RunnelCore
import RunnelTesting
import TestSupport
import Testing

/// Files, flags and what the system gives or refuses a process.
struct InputTests {
    private static let readers: [String] = [
        "request $1 -H @given", "request $1 --json @given", "request $1 -b given", "download --input-file given",
        "download $1 --checksums given", "download --manifest given --base $1",
    ]

    private let shell: Shell
    private let server: LoopbackServer

    init() throws {
        shell = try Shell()
        server = try LoopbackServer(.text("ok"))
    }

    @Test(arguments: readers)
    func aFileInAnotherEncodingIsRefusedWithItsLine(command: String) async throws {
        try shell.scratch.write("given", Data("# first\n# caf") + [0xE9, 0x0A])
        let result = try await shell.run(script: "runnel " + command, server.url("/a"))
        #expect(result.fails(26, saying: "line 2") && result.errors.includes("given") && server.requests.isEmpty)
    }

    @Test func jsonInUTF16IsSentAsUTF8AndOtherBodiesAsTheyAre() async throws {
        let bytes = Data([0xFF, 0xFE]) + #""é""#.utf16.flatMap { [UInt8($0 & 0xFF), UInt8($0 >> 8)] }
        try shell.scratch.write("given", bytes)
        for flag in ["--json", "--data-binary"] { try await shell.run("request", server.url("/"), flag, "@given") }
        #expect(server.requests.map(\.body) == [Data(#""é""#), bytes])
    }

    private static let limitedReaders = readers.filter { !$0.includes("--json") }

    @Test(arguments: limitedReaders)
    func aFileOverItsLimitIsRefused(command: String) async throws {
        let result = try await shell.run(script: "truncate -s 65M given; runnel " + command, server.url("/a"))
        #expect(result.fails(63, saying: "64 MiB"))
    }

    @Test(arguments: ["--insecur", "--overwrit", "--location-truste", "--frobnicate"])
    func noFarOrDangerousFlagIsSuggested(flag: String) async throws {
        let result = try await shell.run("download", server.url("/"), flag)
        #expect(result.fails(2, saying: flag) && !result.errors.includes("did you mean"))
    }

    @Test func aChildInheritsOnlyTheStandardDescriptors() async throws {
        let script = "runnel request $1 --token-command '(exec ls /proc/self/fd) >open; echo t' 7</etc/passwd"
        #expect(try await shell.run(script: script, server.url("/")).prints("ok"))
        // `ls` has the folder open as 3.
        #expect(try shell.scratch.text("open") == "0\n1\n2\n3\n")
    }

    @Test(arguments: [160, 200, 240, 280])
    func underACapOnMemoryItWorksOrSaysWhy(mebibytes: Int) async throws {
        let script = "ulimit -c 0; ulimit -v \(mebibytes << 10); runnel download $1 --retry 0"
        let result = try await shell.run(script: script, server.url("/a"))
        #expect(result.code == 0 ? try shell.scratch.text("a") == "ok" : !result.errors.isEmpty)
    }

    @Test func outOfThreadsItEndsWithAMessage() async throws {
        // Each thread's stack is as large as the main one's limit, so only a few fit.
        let script = "ulimit -c 0; ulimit -s 1048576; ulimit -v 2700000; runnel download $1 --retry 0"
        let result = try await shell.run(script: script, server.url("/a"))
        #expect(result.fails(7, saying: "ulimit -v"))
    }

    @Test func aLongFlagWithOneDashIsNoRequestForHelp() async throws {
        #expect(try await shell.run("request", server.url("/"), "-header", "A: 1").fails(2, saying: "--header"))
    }
}
