import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct MultipartTests {
    private let scratch: Scratch

    init() throws { scratch = try Scratch() }

    @Test func theWireFormatIsExact() async throws {
        let server = try LoopbackServer(.text(status: 204))
        let parts: [MultipartForm.Part] = try [
            .text("a", "1"), .text("a", ""), .json("q\"\r\n", [1]), .file("f", path: scratch.write("é.PNG", "x")),
            .data("d", Data("y"), fileName: "n.png", type: "x/y"),
        ]
        try await server.client().send(.post("/", body: .multipart(MultipartForm(parts, boundary: "b:1"))))
        let lines: [String] = [
            "--b:1", "Content-Disposition: form-data; name=\"a\"", "", "1", "--b:1",
            "Content-Disposition: form-data; name=\"a\"", "", "",
            "--b:1", "Content-Disposition: form-data; name=\"q%22%0D%0A\"", "Content-Type: application/json", "", "[1]",
            "--b:1", "Content-Disposition: form-data; name=\"f\"; filename=\"é.PNG\"", "Content-Type: image/png", "",
            "x",
            "--b:1", "Content-Disposition: form-data; name=\"d\"; filename=\"n.png\"", "Content-Type: x/y", "", "y",
            "--b:1--", "",
        ]
        let seen = server.requests[0]
        #expect(seen.text == lines.joined(separator: "\r\n") && seen.headers.contentLength == seen.bodySize)
        #expect(seen.headers[.contentType] == "multipart/form-data; boundary=\"b:1\"")
    }

    @Test func nothingCanForgeAPart() async throws {
        let server = try LoopbackServer(.text())
        let split: RequestBody = .stream { chunks([Data("x\r\n-"), Data("-b\r\n")]) }
        let forms: [MultipartForm] = [
            [.data("a", Data(), type: "x\r\nB: 1")], MultipartForm([], boundary: "a\r\n"),
            MultipartForm([.init("a", body: split)], boundary: "b"),
        ]
        for form in forms {
            #expect(await thrown { try await server.client().upload(form, to: "/") }?.kind == .invalidRequest)
        }
        #expect(!server.requests.contains { $0.isComplete })
    }

    @Test func aFormReplaysForARedirectARefreshAndARetry() async throws {
        let server = try LoopbackServer(
            .redirect(to: "/b", status: 307), .text(status: 401), .text(status: 503), .text("ok"))
        var policy: RetryPolicy = .quick(1)
        policy.repeatsAnyMethod = true
        let api = server.client(.retry(policy), .bearer(TokenRefresher { _ in Token(access: "\(UUID())") }))
        let form: MultipartForm = try [
            .file("f", path: scratch.write("f", .noise(600_000))), .init("s", body: .oneShot(chunks([Data("once")]))),
        ]
        let last: Locked<TransferProgress?> = Locked(nil)
        #expect(try await api.upload(form.spooled(), to: "/") { last.replace(with: $0) }.data.text == "ok")
        #expect(
            server.requests.count == 4
                && server.requests.allSatisfy {
                    $0.body == server.requests[0].body && $0.headers.contentLength == $0.bodySize
                })
        #expect(
            last.current?.phase == .finished && last.current?.completed == server.requests[0].bodySize
                && last.current?.fraction == 1)
    }

    @Test func aOneShotPartFailsClearlyWhenItIsNeededAgain() async throws {
        let server = try LoopbackServer(.redirect(to: "/b", status: 307))
        let form: MultipartForm = [.init("log", body: .oneShot(chunks([Data("once")])))]
        #expect(
            await thrown { try await server.client().upload(form, to: "/") }?.text.includes(
                "\"log\" can be read only once") == true)
        #expect(server.requests.map { $0.headers[.transferEncoding] } == ["chunked"])
    }

    @Test func aFileThatShrinksAbortsBeforeTheClosingBoundary() async throws {
        let server = try LoopbackServer(.text())
        let form: MultipartForm = try [
            .file("f", path: scratch.write("f", .noise(600_000))), .init("s", body: .stream { chunks([Data("x")]) }),
        ]
        try File(scratch["f"], .update).truncate(to: 300_000)
        #expect(await thrown { try await server.client().upload(form, to: "/") }?.file?.path == scratch["f"])
        try await server.waitForClosedConnections()
        #expect(server.requests.map(\.isComplete) == [false])
    }

    @Test(arguments: [401, 413], [Reply.Fault.stall, .cut, .reset])
    func anEarlyRefusalComesWithItsBody(code: Int, ending: Reply.Fault) async throws {
        let refusal: Reply = .text("no, thanks", status: HTTPStatus(code)).fault(ending, at: .end)
        let server = try LoopbackServer(early: { _ in refusal }, reply: { _ in .text() })
        try File(scratch["big"], .update).truncate(to: 200 << 20)
        let error = await thrown {
            try await server.client().upload([.file("f", path: scratch["big"])], to: "/")
        }
        #expect(error?.server?.body.text == "no, thanks" && server.requests.count == 1, "\(error?.text ?? "")")
    }

    @Test(arguments: [0, 700_000])
    func gzipIsMadeOnTheWay(size: Int) async throws {
        let server = try LoopbackServer {
            .data($0.body, headers: [.contentEncoding: $0.headers[.contentEncoding] ?? ""])
        }
        #expect(try await server.client().upload(.bytes(.noise(size)), to: "/", gzip: true).data == .noise(size))
        #expect(server.requests[0].method == .put && server.requests[0].body.starts(with: [0x1F, 0x8B]))
    }

    @Test func aRateLimitPacesTheBody() async throws {
        let clock = ManualClock()
        let server = try LoopbackServer(.text())
        var api = server.client()
        api.options.rateLimit = RateLimit(bytesPerSecond: 1000, clock: clock)
        async let reply = api.upload(.bytes(Data(count: 300)), to: "/")
        for sent in [0, 100, 200] as [Int64] {
            try await waitUntil("\(sent) bytes have arrived") { server.requests.first?.bodySize == sent }
            try await clock.advanceToNextWake()
        }
        #expect(try await reply.status == .ok)
    }

    @Test func manyFilesHoldFewDescriptors() async throws {
        try await inProcessOfItsOwn(under: "prlimit --nofile=64", sendManyFiles)
    }

    private func sendManyFiles() async throws {
        let server = try LoopbackServer(.text())
        let path = try scratch.write("f", "contents")
        try await server.client().upload(MultipartForm((0..<10_000).map { try .file("f\($0)", path: path) }), to: "/")
        #expect(server.requests.first?.isComplete == true)
    }

    @Test(.enabled(if: Installed.hasPythonServers, "RUNNEL_PYTHON is not set"))
    func aParserThatIsNotOursReadsIt() async throws {
        struct Echo: Decodable {
            let form: [String: [String]]
            let files: [String: String]
        }
        let script = """
            import httpbin, sys, werkzeug.serving
            server = werkzeug.serving.make_server("127.0.0.1", int(sys.argv[1]), httpbin.app)
            open("ready", "w").close()
            server.serve_forever()
            """
        let (child, ports): (Child, [Int]) = try await startServer(
            ports: 1, isReady: { scratch.files.contains("ready") }
        ) {
            try Child(script: "exec \"$RUNNEL_PYTHON\" -c \"$@\"", [script, "\($0[0])"], in: scratch.root)
        }
        let data: Data = [0xFF] + Data.noise(300_000) + Data("\r\n--\r\n")
        let form: MultipartForm = try [
            .text("ü", "a;b"), .text("ü", ""), .file("f", path: scratch.write("\"東\".png", data)),
        ]
        let echo = try await Client(transport: CurlTransport.isolated()).upload(
            form, to: "http://127.0.0.1:\(ports[0])/post"
        ).decode(as: Echo.self)
        #expect(
            echo.form == ["ü": ["a;b", ""]]
                && echo.files == ["f": "data:image/png;base64," + data.base64EncodedString()] && !child.hasEnded)
    }
}
