import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct DownloadCommandTests {
    private let shell: Shell

    init() throws { shell = try Shell() }

    @Test(.enabled(if: Installed.has("nginx", "openssl"), "nginx and openssl are not both installed"))
    func aKilledTLSDownloadFromNginxFinishes() async throws {
        let nginx = try await Nginx()
        let data: Data = .noise(6 << 20)
        try nginx.files.write("big", data)
        let arguments: [String] = [
            "download", nginx.https + "/slow/big", "--cacert", nginx.files["ca.pem"], "--progress", "json",
        ]
        // The shell watches, since this task may not get a turn while the journal is there.
        let script =
            "{ runnel \"$@\" & until grep -qs crc32 big.part.json || ! kill -0 $!; do sleep 0.01; done; kill -9 $!; wait; }"
        try await shell.start(script: script, arguments).finish()
        let result = try await shell.start(arguments).finish()
        #expect(result.output.text == "big\n" && result.errors.includes("Resuming big"))
        #expect(result.errors.includes(#"{"path":"big","bytes":6291456,"total":6291456,"#))
        #expect(try shell.scratch.files == ["big"] && shell.scratch.data("big") == data)
    }

    @Test func aFailedWriteIsNotRetriedAndLosesNothing() async throws {
        let data: Data = .noise(400_000)
        let server = try LoopbackServer { .file(data, for: $0) }
        #expect(
            try await shell.run(script: "ulimit -f 200 && exec runnel download $1 --dir d -o f", server.url("/")).fails(
                23, saying: "d/f.part"))
        #expect(server.requests.count == 1)
        #expect(try await shell.run("download", server.url("/"), "--dir", "d", "-o", "f", "-s").prints("d/f\n"))
        #expect(try shell.scratch.data("d/f") == data)
    }

    @Test func listsAreReadAsPeopleSaveThemAndFailuresAreNamed() async throws {
        let sums = "\(String(repeating: "0", count: 32))  wrong\n0cc175b9c0f1b6a831c399e269772661  a b\n"
        let server = try LoopbackServer { .text($0.path == "/SUMS" ? sums : "a") }
        let list =
            "# today\r\n\r\n \"\(server.url("/a b"))\" \r\n\(server.url("/wrong"))  # known bad\r\n\(server.url("/unlisted?k=s3"))"
        try shell.scratch.write("urls", Data([0xFF, 0xFE]) + list.utf8.flatMap { [$0, 0] })
        let result = try await shell.run(
            "download", "--input-file", "urls", "--checksums", server.url("/SUMS"), "--dir", "d")
        #expect(
            result.output.text == "d/a b\n" && result.fails(32, saying: "2 of 3") && result.errors.includes("/unlisted")
                && !result.errors.includes("s3"))
        try shell.scratch.write("urls", "\(server.url("/x"))\nsee above\n")
        #expect(
            try await shell.run("download", "--input-file", "urls").fails(2, saying: "Line 2 of urls")
                && server.requests.count == 4)
    }

    @Test func aDifferentFileNamesTheFlagThatReplacesIt() async throws {
        let server = try LoopbackServer(.text("new"))
        try shell.scratch.write("f", "old")
        #expect(try await shell.run("download", server.url("/f")).fails(23, saying: "--overwrite"))
        #expect(try await shell.run("download", server.url("/f"), "--overwrite", "-O", "-C", "-").prints("f\n"))
    }

    @Test func curlsUsualFlagsMeanTheSame() async throws {
        let data: Data = .noise(400_000)
        let server = try LoopbackServer { request in
            guard request.headers[.cookie] == "terms=yes" else {
                return .text(status: 302, headers: [.location: "/f", "Set-Cookie": "terms=yes"])
            }
            return .file(data, for: request, headers: [.contentDisposition: "attachment; filename=g"])
        }
        try shell.scratch.write("f", data.prefix(300_000))
        #expect(try await shell.run("download", "-sfLO", "-C", "-", server.url("/f")).prints("f\n"))
        #expect(try shell.scratch.data("f") == data && server.bodyBytesSent < 300_000)
        #expect(try await shell.run("download", "-sOJ", server.url("/f")).prints("g\n"))
    }

    @Test(arguments: [false, true], ["-", "/dev/fd/3"])
    func aChecksumIsCheckedAfterTheReaderHasGone(isRight: Bool, output: String) async throws {
        let data: Data = .noise(4 << 20)
        let server = try LoopbackServer(.data(data))
        let script =
            "{ runnel download $1 -s -o \(output) --checksum $2 3>&1; echo $? >code; } | head -c 10 >start; cat code"
        let result = try await shell.run(script: script, server.url("/f"), "\(try (isRight ? data : Data()).checksum)")
        #expect(result.output.text == (isRight ? "0\n" : "32\n"))
    }

    @Test func aFailureNamesItsLineAndItsPath() async throws {
        let server = try LoopbackServer { $0.path == "/a" ? .text("a") : .text(status: 404) }
        try shell.scratch.write("urls", "\(server.url("/a"))\n\n\(server.url("/b"))\n  out=maps/north\n")
        #expect(
            try await shell.run("download", "--input-file", "urls").fails(22, saying: "line 3 of urls, maps/north from")
        )
    }

    /// A seccomp filter makes every `flock` fail, as some network file systems do.
    @Test(.enabled(if: Installed.has("python3"), "python3 is not installed"))
    func aFileSystemWithoutFlockStillKeepsASecondRunOut() async throws {
        let gate = Gate()
        let server = try LoopbackServer(Reply.data(.noise(400_000)).fault(.wait(gate), at: .body(after: 1000)))
        try shell.scratch.write(
            "without_flock.py",
            """
            import ctypes, errno, os, platform, struct, sys
            load, jump_if, give, allow, fail = 0x20, 0x15, 0x06, 0x7FFF0000, 0x50000
            number = 73 if platform.machine() == "x86_64" else 32
            steps = [(load, 0, 0, 0), (jump_if, 1, 0, number), (give, 0, 0, allow), (give, 0, 0, fail + errno.ENOLCK)]
            program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
            libc, zero = ctypes.CDLL(None), ctypes.c_long(0)
            libc.prctl(38, ctypes.c_long(1), zero, zero, zero)
            if libc.prctl(22, ctypes.c_long(2), struct.pack("HP", len(steps), ctypes.addressof(program))) == 0:
                os.execvp("runnel", sys.argv[1:])
            """)
        let script = "exec python3 without_flock.py runnel download -s $1"
        let first = try shell.start(script: script, [server.url("/f")])
        try await waitUntil("it has begun", timeout: .seconds(120)) {
            FileStatus(path: shell.scratch["f.part"])?.size == 1000
        }
        #expect(try await shell.run(script: script, server.url("/f")).code == 75)
        gate.open()
        #expect(try await first.finish().prints("f\n"))
    }
}
