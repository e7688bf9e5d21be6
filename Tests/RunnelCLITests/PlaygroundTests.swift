import Glibc
import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct PlaygroundTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    @Test func theDemoChecksAllFourFeatures() async throws {
        let result = try await shell.run("demo")
        let parts = result.output.text.pieces(between: "\n").filter {
            $0.includes("ok: ") || $0.includes("lost")
        }
        #expect(result.code == 0 && result.errors.isEmpty && shell.scratch.files.isEmpty)
        #expect(parts.count { $0.includes("ok: ") } == 4 && parts.count >= 8)
    }

    @Test func filesGoDownAndUpThroughDrops() async throws {
        let (server, url): (Child, String) = try await shell.serve("--drop-after 300k")
        let script = """
            runnel download $1/files/1M.bin --retry-delay 0 -s && sha256sum 1M.bin &&
            runnel request $(runnel upload $1/tus --tus 1M.bin --retry-delay 0 -s) &&
            runnel request $1/files/1000.bin | runnel upload $1/upload -T -
            """
        let lines = try await shell.run(script: script, url).output.text.pieces(between: "\n")
        try #require(lines.count == 5)
        #expect(
            lines[2] == #"{"bytes":1048576,"sha256":"\#(lines[1].prefix(64))"}"#
                && lines[3].hasPrefix(#"{"bytes":1000,"#))
        #expect(try await server.finish(signal: SIGINT).code == 130)
    }

    @Test func aNewcomersMistakesAreExplained() async throws {
        let (server, url): (Child, String) = try await shell.serve("")
        #expect(
            try await shell.run("sse", url + "/chat", "--select", ".message").fails(
                0, saying: "no result for any message")
        )
        #expect(try await shell.run("sse", url + "/upload", "--json", "{}").fails(8, saying: "\"stream\": true"))
        #expect(
            try await shell.run("ws", url + "/files/9.bin").fails(
                22, saying: "not a WebSocket.\n(bytes that are not text)"))
        #expect(!server.hasEnded)
    }

    @Test func theFeedHasNoEndByDefault() async throws {
        let (server, url): (Child, String) = try await shell.serve("")
        #expect(
            try await shell.run("sse", url + "/feed", "--last-event-id", "41", "--count", "1").prints("{\"tick\":42}\n")
        )
        #expect(!server.hasEnded)
    }

    @Test func mistakesAreNamed() async throws {
        let (server, url): (Child, String) = try await shell.serve("")
        #expect(try await shell.run("serve", "--port", url.pieces(between: ":")[2]).fails(7, saying: "--port"))
        #expect(try await shell.run("serve", "--port", "70000").fails(2, saying: "65535"))
        #expect(try await shell.run("request", url + "/files/big.bin").fails(22, saying: "/files/SIZE.bin"))
        #expect(try await shell.run("sse", url + "/feed?count=x").fails(22, saying: "whole number"))
        #expect(try await server.finish(signal: SIGHUP).code == 129)
    }

    @Test func aFailureSaysWhatToDoNext() async throws {
        let (server, url) = try await shell.serve("--drop-after 1k")
        #expect(try await shell.run("request", url + "/absent").fails(22, saying: "Not Found. Check the URL."))
        #expect(try await shell.run("request", url, "-d", "@absent").fails(26, saying: "Check the path."))
        let download = try await shell.run("download", url + "/files/1M.bin", "--retry", "0")
        #expect(download.fails(18, saying: "Run the same command again"))
        _ = try await server.finish(signal: SIGTERM)
        #expect(try await shell.run("request", url).fails(7, saying: "that the server is running."))
    }

    @Test(arguments: [
        ("download $1/a -c 8", "--connections 8"), ("get $1", "did you mean request?"), ("upload $1 a.txt", "-T FILE"),
        ("download --manifest SHA256SUMS $1", "--base URL"),
    ])
    func aHabitFromAnotherToolIsCorrected(words: String, hint: String) async throws {
        let server = try LoopbackServer(.text())
        #expect(try await shell.run(script: "runnel \(words)", server.url("")).fails(2, saying: hint))
        #expect(server.requests.isEmpty)
    }
}
