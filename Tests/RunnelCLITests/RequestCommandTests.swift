import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct RequestCommandTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    @Test func bodiesAreBuiltAsCurlBuildsThem() async throws {
        let server = try LoopbackServer {
            .text("\($0.method) \($0.headers[.contentType] ?? "") \($0.text)")
        }
        try shell.scratch.write("in", "b=\r\n2\n")
        let form = "POST application/x-www-form-urlencoded "
        #expect(
            try await shell.run("request", server.url("/"), "-d", "a=1", "-d", "@in", "--data-raw", "@c").prints(
                form + "a=1&b=2&@c"))
        #expect(try await shell.run("request", server.url("/"), "--data-binary", "@in").prints(form + "b=\r\n2\n"))
        #expect(
            try await shell.run("request", "127.0.0.1:\(server.port)", "-XPUT", "--json", "{}").prints(
                "PUT application/json {}"))
        #expect(try await shell.run("request", server.url("/"), "-d", "@absent").fails(26, saying: "absent"))
    }

    @Test func bytesThatAreNotUTF8AreEscapedOrRefused() async throws {
        let server = try LoopbackServer { .text($0.target) }
        #expect(try await shell.run(script: "runnel request $1$(printf '\\351')", server.url("/")).prints("/%E9"))
        #expect(
            try await shell.run(script: "runnel request $1 -d $(printf '\\351')", server.url("/")).fails(
                2, saying: "UTF-8"))
    }

    @Test func standardInputIsSentAgainAfterA307() async throws {
        let server = try LoopbackServer(.redirect(to: "/b", status: 307), .text("ok"))
        #expect(
            try await shell.run(
                script: "head -c 3000000 /dev/zero | runnel request $1 --data-binary @-", server.url("/")
            ).prints("ok"))
        #expect(server.requests.map(\.bodySize) == [3_000_000, 3_000_000])
    }

    @Test func headersAreAddedEmptiedRemovedAndReadFromFiles() async throws {
        let server = try LoopbackServer(.text())
        try shell.scratch.write("h", "\u{FEFF}A: 1\r\n\r\n# note\r\nB;\r\n")
        try shell.scratch.write(".netrc", "machine 127.0.0.1 login me password pw")
        try await shell.run(
            "request", server.url("/"), "-H", "@h", "-H", "user-agent:", "-H", "Accept-Encoding:", "--netrc")
        #expect(server.requests.first?.headers.dropFirst().map(\.value) == ["1", "", "*/*", "Basic bWU6cHc="])
        try shell.scratch.write("h", "A: 1\nnonsense\n")
        #expect(try await shell.run("request", server.url("/"), "-H", "@h").fails(2, saying: "Line 2 of h"))
    }

    @Test func eachFailureHasItsCodeAndLeavesTheOutputFileAlone() async throws {
        try shell.scratch.write("out", "mine")
        let cases: [(reply: Reply, code: Int32, part: String)] = [
            (.text("key \u{1B}expired", status: 401), 22, "key \\x1bexpired"), (.redirect(to: "/"), 47, "redirected"),
            (.raw(Data("hello\r\n\r\n")), 8, "not HTTP"), (.text().fault(.cut, at: .head(after: 9)), 18, "127.0.0.1"),
        ]
        for (reply, code, part) in cases {
            let server = try LoopbackServer(reply)
            #expect(try await shell.run("request", server.url("/"), "-o", "out").fails(code, saying: part))
            server.stop()
        }
        let silent = try LoopbackServer(.text().fault(.stall, at: .head(after: 0)))
        #expect(
            try await shell.run("request", silent.url("/"), "-o", "no/such/folder").fails(23, saying: "no/such/folder"))
        #expect(silent.requests.isEmpty)
        #expect(
            try await shell.run("request", silent.url("/"), "-o", "out", "-m", "50ms").fails(28, saying: "--max-time"))
        #expect(try shell.scratch.text("out") == "mine")
    }

    @Test func headTimingAndTheRedactedExchange() async throws {
        let server = try LoopbackServer(.text("ok", headers: [.setCookie: "s3cret"]))
        let result = try await shell.run(
            "request", server.url("/?k=s3cret"), "-iv", "--timing", "-u", "me:s3cret")
        #expect(result.output.text == "HTTP/1.1 200 OK\r\nSet-Cookie: s3cret\r\nContent-Length: 2\r\n\r\nok")
        #expect(
            result.errors.includes("> Authorization: <redacted>") && result.errors.includes("first byte")
                && !result.errors.includes("s3cret"))
    }

    @Test func a304LeavesTheFileAndNeedsACondition() async throws {
        let server = try LoopbackServer(.text(status: 304))
        try shell.scratch.write("out", "mine")
        #expect(try await shell.run("request", server.url("/"), "-o", "out", "-H", "If-None-Match: \"1\"").prints(""))
        #expect(try await shell.run("request", server.url("/"), "-o", "out").fails(22, saying: "304"))
        #expect(try shell.scratch.text("out") == "mine")
    }

    @Test(arguments: ["request", "lines", "sse"]) func aPartThatNobodyAskedForIsRefused(command: String) async throws {
        let server = try LoopbackServer(
            .text("abc", status: 206, headers: [.contentRange: "bytes 0-2/100"]))
        #expect(try await shell.run(command, server.url("/")).fails(8, saying: "no range was requested"))
    }

    @Test func anUploadIsNeverDroppedInSilence() async throws {
        let server = try LoopbackServer {
            $0.path == "/old" ? .redirect(to: "/new", status: 301) : .text($0.text)
        }
        #expect(try await shell.run("upload", server.url("/old"), "-F", "a=1").fails(22, saying: server.url("/new")))
        #expect(try await shell.run("upload", server.url("/"), "-T", "/proc/sys/kernel/ostype").prints("Linux\n"))
        #expect(
            try await shell.run("upload", server.url("/"), "-F", "a=@-", "-F", "b=@-").fails(2, saying: "only one part")
        )
    }

    @Test func theCacheKeepsUnverifiedRepliesApart() async throws {
        let server = try LoopbackServer {
            .text("\($0.index)", headers: [.cacheControl: "max-age=9999"])
        }
        for (flag, answer) in [("-k", "0"), ("-f", "1"), ("-k", "0")] {
            #expect(try await shell.run("request", server.url("/"), "--cache", "c", flag).prints(answer))
        }
    }
}
