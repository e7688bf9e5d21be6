import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// Sends random headers through random chains of redirects, mirrors, links and tus locations.
struct OriginPropertyTests {
    private static let home: String = "https://home.test"
    private static let origins: [String] = [
        home, "https://HOME.test:443", "https://home.test:8443", "https://www.home.test",
        "https://home.test.other.test",
        "https://other.test", "http://home.test", "https://home.test@other.test",
    ]
    private static let descriptiveNames: [String] = ["Accept-Language", "X-Request-Id", "tracestate", "User-Agent"]
    private static let file: Data = .noise(100)

    private enum Job: CaseIterable {
        case get, write, pages, events, download, tus
    }

    /// The headers of one call. Each value is unique, so it can be looked for anywhere.
    private struct Given {
        var ofRequest: Headers = [:]
        var ofClient: Headers = [:]
        var middleware: [any Middleware] = []
        var secrets: [String] = []
        var descriptions: [String] = []

        init(_ random: inout SeededRandom) {
            for name in (0..<random.number(1...5)).map({ "X-\($0)-" + String(random.next(), radix: 36) }) {
                add(HeaderName(name), secret(&random), by: &random)
            }
            for name in descriptiveNames.map({ HeaderName($0) }) {
                switch random.number(0...4) {
                case 0: add(name, "Bearer " + secret(&random), by: &random)
                case 1: add(name, "eyJ\(secret(&random)).e30.", by: &random)
                case 2:
                    ofClient.markSecret(name)
                    add(name, secret(&random), by: &random)
                default:
                    descriptions.append("plain\(random.next())")
                    add(name, descriptions.last ?? "", by: &random)
                }
            }
            middleware.append(.bearer(secret(&random)))
        }

        private mutating func secret(_ random: inout SeededRandom) -> String {
            let secret = "secret\(random.next())"
            secrets.append(secret)
            return secret
        }

        private mutating func add(_ name: HeaderName, _ value: String, by random: inout SeededRandom) {
            switch random.number(0...3) {
            case 0: ofClient[name] = value
            case 1: middleware.append(.editingRequests(at: random.pick([.call, .hop])) { $0.headers[name] = value })
            default: ofRequest[name] = value
            }
        }
    }

    /// Any origin may redirect, fail or name another. A failure repeats all that the server was sent.
    private func answer(_ request: Request, _ random: inout SeededRandom) -> Response {
        let place = random.pick(Self.origins) + "/\(random.next())?signature=secret0"
        let echo = request.headers.map(\.value).joined(separator: " ")
        switch (random.number(0...9), request.method) {
        case (0...4, _):
            return Response(status: random.pick([301, 302, 303, 307, 307, 308]), headers: [.location: place])
        case (5, _):
            return Response(status: random.pick([401, 404, 500]), headers: ["X-Echo": echo], body: Data(echo))
        case (_, .post):
            return Response(status: 201, headers: [.location: place])
        case (_, .patch), (_, .head):
            return Response(status: 204, headers: ["Upload-Offset": "\(Self.file.count)"])
        case (6...7, _):
            return Response(headers: ["Link": "<\(place)>; rel=next"], body: Self.file)
        default:
            return Response(body: Self.file)
        }
    }

    private func run(_ job: Job, headers: Headers, by api: Client, mirrors: [String]) async throws {
        let url = Self.home + "/start?key=secret0"
        let scratch = try Scratch()
        switch job {
        case .get:
            _ = try await api.data(for: .get(url, headers: headers))
        case .write:
            _ = try await api.upload(.put(url, headers: headers, body: .bytes(Self.file)), gzip: false) { _ in }
        case .pages:
            for try await _ in api.pages(from: Endpoint<Data>.get(url, headers: headers), by: .link) {}
        case .events:
            for try await _ in api.events(for: .get(url, headers: headers), options: StreamOptions(retry: .quick(0))) {}
        case .download:
            var options = DownloadOptions(checksum: try Self.file.checksum, retry: .quick(0))
            options.mirrors = mirrors
            try await api.download(.get(url, headers: headers), to: .file(scratch["f"]), options: options)
        case .tus:
            var options = TusOptions()
            options.retry = .quick(1)
            _ = try await api.uploadResumably(
                file: scratch.write("f", Self.file), to: .post(url, headers: headers), options: options)
        }
    }

    @Test(arguments: 0..<10)
    func noBoundHeaderLeavesItsOrigin(batch: Int) async throws {
        var foreignCount = 0
        for seed in batch * 30..<batch * 30 + 30 {
            var random = SeededRandom(seed: seed)
            let given = Given(&random)
            let serverRandom = Locked(SeededRandom(seed: ~seed))
            let stub = StubTransport { request in serverRandom.withLock { answer(request, &$0) } }
            let log = Locked("")
            var api = stub.client(
                base: random.pick([nil, Self.home]), .logging { text in log.withLock { $0 += text } })
            api.headers = given.ofClient
            api.middleware += given.middleware
            let job = Job.allCases[seed % Job.allCases.count]
            let mirrors = (0..<3).map { random.pick(Self.origins) + "/mirror\($0)" }
            let error = await thrown { try await run(job, headers: given.ofRequest, by: api, mirrors: mirrors) }

            let said = log.current + (error?.text ?? "") + (error?.server?.head.curlCommand() ?? "")
            #expect(!said.includes("secret0") && !given.secrets.contains(where: said.includes), "Seed \(seed)")
            for (index, request) in stub.requests.enumerated() {
                let sent = request.headers.map(\.value).joined()
                #expect(given.descriptions.allSatisfy(sent.includes), "Seed \(seed)")
                if index == 0 { #expect(given.secrets.allSatisfy(sent.includes), "Seed \(seed)") }
                guard request.target.origin != Target(Self.home).origin else { continue }
                foreignCount += 1
                #expect(!given.secrets.contains(where: sent.includes), "Seed \(seed)")
            }
        }
        #expect(foreignCount > 10)
    }
}
