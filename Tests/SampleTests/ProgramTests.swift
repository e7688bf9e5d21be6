import RunnelCore
import TestSupport
import Testing

/// Runs each sample, against `runnel serve` if it has no server of its own.
struct ProgramTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    private func run(_ line: String, faults: String = "") async throws -> String {
        let (server, url): (Child, String) = try await shell.serve(faults)
        defer { withExtendedLifetime(server) {} }
        let result = try await shell.run(script: line, url)
        #expect(result.code == 0 && result.errors.isEmpty)
        return result.output.text
    }

    @Test func chat() async throws {
        let answer = try await run("ChatSample $1/chat")
        #expect(answer.hasPrefix("Tides rise") && answer.hasSuffix("Earth.\n"))
    }

    @Test func feed() async throws {
        let feed = #""$1/feed?count=3&interval=0""#
        _ = try await run(
            "runnel sse \(feed) --state log.state -o log --count 1 && FeedSample \(feed) log && FeedSample \(feed) log")
        #expect(try shell.scratch.text("log") == "{\"tick\":1}\n{\"tick\":2}\n{\"tick\":3}\n")
    }

    @Test func download() async throws {
        let line =
            "DownloadSample $1/files/1M.bin && runnel request $1/files/1M.bin 2>/dev/null | cmp -n 600000 - 1M.bin"
        let report = try await run(line, faults: "--drop-after 600000")
        #expect(report.includes("waiting 57%") && report.hasSuffix("finished 100% ./1M.bin\n"))
    }

    @Test func upload() async throws {
        try shell.scratch.write("f", Data(count: 100_000))
        #expect(try await run("UploadSample $1/upload f").includes("The server got 100"))
    }

    @Test func socket() async throws {
        #expect(
            try await run("SocketSample $1/echo one two six", faults: "--drop-after 6")
                == "(connected)\none\ntwo\n(connected)\nsix\n")
    }

    @Test(arguments: [
        ("DecoratorsSample", #"Signed in as admin, after ["/token", "/me", "/token", "/me"]."#),
        (
            "RequestTypesSample",
            """
            https://example.com/v1/books?q=sea%20%26%20sky
            ["Tides, for sample"]
            Refused with 409 Conflict.
            """
        ),
        (
            "InjectedClientSample",
            """
            Ordered 2 of rope.
            Shipped rope.
            {"item_name":"rope","unit_count":2} 2.1
            """
        ),
    ])
    func styles(_ name: String, expected: String) async throws {
        let result = try await shell.run(script: name)
        #expect(result.code == 0 && result.output.text == expected + "\n", "\(result.errors)")
    }

    @Test func builder() async throws {
        let output = try await shell.run(script: "BuilderSample").output.text
        #expect(output.hasPrefix("201 Created\nHigh tide at noon. \"v1\"\ncurl "))
        #expect(output.includes("-X DELETE") && !output.includes("secret"))
    }
}
