import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct SecretTests {
    private static let jwt: String = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJvYXIifQ."

    /// Sets a header on each hop, without a look at where it goes.
    private struct Signer: Middleware {
        var isOriginAware: Bool = false
        let origins: Locked<[String?]> = Locked([])

        func intercept(_ request: Request, next: Next) async throws -> Response {
            var request = request
            origins.withLock { $0.append(request.originalOrigin?.host) }
            request.headers["X-Signature"] = "s3"
            return try await next(request)
        }
    }

    /// Redirects from api.test to cdn.test and back, and echoes `X-Tenant`.
    private let stub: StubTransport = StubTransport { request in
        let next = ["/start": "https://cdn.test/away", "/away": "https://api.test/back"][request.target.path]
        return Response(status: next == nil ? 200 : 302, headers: [.location: next ?? "", "X-Tenant": "s3"])
    }

    private func values(of name: HeaderName) -> [String?] { stub.requests.map { $0.headers[name] } }

    @Test(arguments: [
        ("X-Harbour", "a1"), ("Referer", "https://a.test/"), ("Idempotency-Key", "k"), ("Upgrade", "a1"),
        ("Sec-WebSocket-Protocol", "chat"), ("X-Request-Id", jwt), ("Accept", "Bearer a1"), ("If-Match", "bEARER a1"),
    ])
    func aSecretStaysWithItsOriginAndIsRedacted(name: String, value: String) async throws {
        let headers = Headers([name: value])
        _ = try await stub.client(base: nil).data(for: .get("https://api.test/start", headers: headers))
        #expect(values(of: HeaderName(name)) == [value, nil, value] && headers.description == "\(name): <redacted>")
    }

    @Test(arguments: [
        ("X-Request-Id", "7"), ("accept-language", "fr"), ("User-Agent", "Bearers"), ("Content-Digest", "eyJhIjoxfQ"),
        ("If-Match", "1.2.3"), ("Cache-Control", "no-cache"), ("Last-Event-ID", "7"), ("traceparent", "00-1"),
    ])
    func anOrdinaryHeaderFollowsAndIsShown(name: String, value: String) async throws {
        let headers = Headers([name: value])
        _ = try await stub.client(base: nil).data(for: .get("https://api.test/start", headers: headers))
        #expect(values(of: HeaderName(name)) == [value, value, value] && headers.description == "\(name): \(value)")
    }

    @Test(arguments: [nil, "https://api.test"])
    func aMiddlewaresHeaderStaysWithTheOriginalOrigin(base: String?) async throws {
        let signer = Signer()
        _ = try await stub.client(base: base, signer).text("https://api.test/start")
        #expect(values(of: "X-Signature") == ["s3", nil, "s3"])
        #expect(signer.origins.current == Array(repeating: "api.test", count: 3))
    }

    @Test func aMiddlewareMayChooseItsOrigins() async throws {
        _ = try await stub.client(Signer(isOriginAware: true)).text("https://api.test/start")
        #expect(values(of: "X-Signature") == ["s3", "s3", "s3"])
    }

    @Test func aRequestThatIsMadeAnewIsStillAway() async throws {
        var api = stub.client(.bearer("key"))
        api.options.redirects = .decide { proposed, _ in Request(proposed.target.text) }
        _ = try await api.text("https://api.test/start")
        #expect(values(of: .authorization) == ["Bearer key", nil, "Bearer key"])
    }

    @Test func aMarkBindsADescriptiveHeaderAndHidesItInReplies() async throws {
        let log = Locked("")
        var api = stub.client(.logging { text in log.withLock { $0 += text } })
        api.headers = [.userAgent: "s3"]
        api.headers.markSecret("user-agent")
        api.headers.markSecret("x-tenant")
        _ = try await api.text("https://api.test/start")
        #expect(values(of: .userAgent) == ["s3", nil, "s3"])
        #expect(log.current.includes("< X-Tenant: <redacted>") && !log.current.includes("s3"))
        #expect(try await !api.curlCommand(for: .get("https://api.test/")).includes("s3"))
    }

    @Test func trustSendsAllButHostOn() async throws {
        var api = stub.client(.bearer("key"), Signer())
        api.options.trustsAllOrigins = true
        _ = try await api.data(for: .get("https://api.test/start", headers: ["X-Harbour": "a", .host: "inner.test"]))
        #expect(values(of: "X-Harbour") == ["a", "a", "a"] && values(of: "X-Signature") == ["s3", "s3", "s3"])
        #expect(values(of: .authorization).allSatisfy { $0 == "Bearer key" })
        #expect(values(of: .host) == ["inner.test", nil, "inner.test"])
    }

    @Test(arguments: [
        ("http://a.test/", "https://a.test/", true), ("http://a.test:81/", "https://a.test/", false),
        ("http://a.test/", "https://a.test:444/", false), ("http://a.test/", "https://www.a.test/", false),
    ])
    func onlyThePlainStepToHTTPSKeepsThem(from: String, to: String, isKept: Bool) async throws {
        let stub = StubTransport { Response(status: $0.target.scheme == "http" ? 301 : 200, headers: [.location: to]) }
        _ = try await stub.client(base: nil, .bearer("key")).data(for: .get(from, headers: ["X-Harbour": "a"]))
        let last = try #require(stub.requests.last).headers
        #expect(last.contains("X-Harbour") == isKept && last.contains(.authorization) == isKept)
    }

    @Test func aLinkAfterARedirectDoesNotMakeItsOriginTheHome() async throws {
        let stub = StubTransport { request in
            switch request.target.path {
            case "/v1/items": Response(status: 302, headers: [.location: "https://cdn.test/1"])
            case "/1": Response(headers: ["Link": "</2>; rel=next"])
            default: Response()
            }
        }
        let pages = stub.client().pages(from: Endpoint<Data>.get("/items", headers: ["X-Harbour": "a"]), by: .link)
        for try await _ in pages {}
        #expect(stub.requests.map { $0.headers["X-Harbour"] } == ["a", nil, nil])
    }

    @Test(arguments: [
        ("ETag", "\"v1\"", "\"v1\""), ("Set-Cookie", "a=1", "<redacted>"), ("X-Auth-Token", "a1", "<redacted>"),
        ("X-Identity", jwt, "<redacted>"), ("WWW-Authenticate", "Bearer realm=api", "Bearer realm=api"),
        ("Location", "/a?sig=1", "/a?sig=<redacted>"), ("Location", "/a#token=1", "/a"),
    ])
    func aReplyHidesOnlyItsSecrets(name: String, value: String, shown: String) {
        #expect(ResponseHead(headers: Headers([name: value])).headers.description == "\(name): \(shown)")
    }

    @Test func anErrorHidesAKeyThatTheServerRepeats() async {
        let api = StubTransport(status: 401, body: "Wrong key sk-12345678 for v2").client(.bearer("sk-12345678"))
        let failure = await thrown { try await api.data(for: .get("/", headers: ["X-Version": "v2"])) }?.server
        #expect(failure?.description.hasSuffix("Wrong key <redacted> for v2") == true)
        #expect(failure?.body.text == "Wrong key sk-12345678 for v2")
    }

    @Test func aQueryIsHiddenWhereTheServerRepeatsIt() async {
        let stub = StubTransport { Response(status: 404, body: Data("Cannot GET \($0.target.text)")) }
        let error = await thrown { try await stub.client().data(for: .get("/a?key=s3")) }
        #expect(error?.text.hasSuffix("/a?key=<redacted>") == true)
        let links = ResponseHead(headers: ["Link": "</n?a=s3>; rel=next, </m>", "Refresh": "0; url=/n?a=s3"])
        #expect(links.headers.description == "Link: </n?a=<redacted>>; rel=next, </m>\nRefresh: 0; url=/n?a=<redacted>")
    }
}
