import Foundation
import Testing

/// Runs each sample, against `runnel serve` if it has no server of its own.
struct ProgramTests {
    /// Runs a shell line in a new folder, with the built programs on the path and the server's URL in `$1`.
    /// Returns all that it has printed.
    private func run(_ line: String, faults: String = "") throws -> String {
        let script = """
            folder=$(mktemp -d) && cd "$folder" && mkfifo url || exit
            runnel serve --duration 60 \(faults) >url &
            trap 'kill $!; rm -r "$folder"' EXIT
            read -r url <url && set -- "$url" && { \(line); } || echo "exit $?"
            """
        let programs = try URL(filePath: FileManager.default.destinationOfSymbolicLink(atPath: "/proc/self/exe"))
        let (shell, output) = (Process(), Pipe())
        shell.executableURL = URL(filePath: "/bin/sh")
        shell.arguments = ["-c", script]
        shell.environment = ["PATH": programs.deletingLastPathComponent().path + ":/usr/bin:/bin"]
        (shell.standardOutput, shell.standardError) = (output, output)
        try shell.run()
        return String(decoding: try output.fileHandleForReading.readToEnd() ?? Data(), as: UTF8.self)
    }

    @Test func chat() throws {
        let answer = try run("ChatSample $1/chat")
        #expect(answer.hasPrefix("Tides rise") && answer.hasSuffix("Earth.\n"))
    }

    @Test func feed() throws {
        let feed = #""$1/feed?count=3&interval=0""#
        let first = "runnel sse \(feed) --state log.state -o log --count 1"
        let log = try run("{ \(first) && FeedSample \(feed) log && FeedSample \(feed) log; } >printed && cat log")
        #expect(log == "{\"tick\":1}\n{\"tick\":2}\n{\"tick\":3}\n")
    }

    @Test func download() throws {
        let line =
            "DownloadSample $1/files/1M.bin && runnel request $1/files/1M.bin 2>/dev/null | cmp -n 600000 - 1M.bin"
        let report = try run(line, faults: "--drop-after 600000")
        #expect(report.contains("waiting 57%") && report.hasSuffix("finished 100% ./1M.bin\n"))
    }

    @Test func upload() throws {
        #expect(try run("head -c 100000 /dev/zero >f && UploadSample $1/upload f").contains("The server got 100"))
    }

    @Test func socket() throws {
        #expect(
            try run("SocketSample $1/echo one two six", faults: "--drop-after 6")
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
    func styles(_ name: String, expected: String) throws {
        #expect(try run(name) == expected + "\n")
    }

    @Test func builder() throws {
        let output = try run("BuilderSample")
        #expect(output.hasPrefix("201 Created\nHigh tide at noon. \"v1\"\ncurl "))
        #expect(output.contains("-X DELETE") && !output.contains("secret"))
    }
}
