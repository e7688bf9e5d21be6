import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct ObservingTests {
    @Test(arguments: [false, true])
    func logsShowWhatIsSentAndHideSecretsUnlessAsked(reveals: Bool) async throws {
        let log = Locked("")
        let stub = StubTransport(headers: [.setCookie: "a=s3", "X": "\u{1B}[2J"])
        _ = try await stub.client(
            .logging(revealsSecrets: reveals) { text in log.withLock { $0 += text } }, .bearer { "s3" }
        ).text("/?k=s3")
        #expect(
            log.current.includes("> Authorization: ") && log.current.includes("< HTTP/1.1 200 OK")
                && log.current.includes("\\x1b"))
        #expect(log.current.includes("s3") == reveals)
    }

    @Test func eachExchangeIsReportedWhenItIsOver() async throws {
        let reports: Locked<[ExchangeReport]> = Locked([])
        let server = try LoopbackServer(
            .redirect(to: "/b"), .text("12345").fault(.cut, at: .body(after: 3)))
        _ = try? await server.client(.metrics { report in reports.withLock { $0.append(report) } }).text("/a")
        #expect(
            reports.current.map { "\($0.request.target.path) \($0.head?.status.code ?? 0) \($0.bodySize)" } == [
                "/a 302 0", "/b 200 3",
            ])
        #expect(
            reports.current.map { $0.error?.kind } == [nil, .connectionLost]
                && reports.current.allSatisfy { $0.duration > .zero })
    }

    @Test func aCurlCommandHasTheClientsSettingsAndNoSecrets() async throws {
        let engine: CurlTransport = .isolated {
            $0.route = .proxy("me:s3@proxy.test:1")
            $0.trust = .authorities(path: "ca.pem")
        }
        let api = Client(
            baseURL: URL(string: "https://a.test/v1"), headers: ["X-App": "1"], middleware: [.bearer { "s3" }],
            options: RequestOptions(totalTimeout: .seconds(5)), transport: engine)
        let line = try await api.curlCommand(for: .get("/x?k=s3"))
        #expect(
            [
                "https://a.test/v1/x", "X-App: <redacted>", "Authorization: <redacted>", "--max-time 5",
                "--cacert ca.pem",
                "proxy.test:1",
            ].allSatisfy(line.includes))
        #expect(!line.includes("s3"))
    }

    @Test(.enabled(if: Installed.has("curl"), "curl is not installed"))
    func curlSendsWhatWeSend() async throws {
        let scratch = try Scratch()
        let server = try LoopbackServer(.text())
        let api = server.client(.basic(user: "me", password: "it's"))
        let requests: [Request] = try [
            .get("/a/../b?x[0]={1}", headers: ["Empty": "", "Odd": "$(touch oops) `id` '\""]),
            Request(method: .head, "/"), .post("/"),
            .post("/", body: .text("@it's\n\\ü")),
            Request(method: .put, "/", body: .bytes(Data("-%s") + .noise(3000), type: nil)),
            Request(method: .get, "/", body: .file(scratch.write("a b", "from a file"))),
        ]
        for request in requests {
            _ = try await api.data(for: request)
            try await Child(script: api.curlCommand(for: request, revealsSecrets: true), in: scratch.root).finish()
            let pair = server.requests.suffix(2).map {
                "\($0.method) \($0.target) \($0.headers.map { "\($0.name)=\($0.value)" }.sorted()) \(Array($0.body))"
            }
            #expect(pair.first == pair.last)
        }
        #expect(server.requests.count == 2 * requests.count && scratch.files == ["a b"])
    }
}
