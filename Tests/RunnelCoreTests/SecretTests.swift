import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct SecretTests {
    private static let jwt: String = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJvYXIifQ."

    /// Sets a header on each hop, perhaps only at the original origin.
    private struct Signer: Middleware {
        let name: HeaderName
        let checksOrigin: Bool
        let origins: Locked<[String?]> = Locked([])

        func intercept(_ request: Request, next: Next) async throws -> Response {
            var request = request
            origins.withLock { $0.append(request.originalOrigin?.host) }
            if request.isAtOriginalOrigin || !checksOrigin { request.headers[name] = "s3" }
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
        ("X-JFrog-Art-Api", "a1"), ("Cf-Access-Jwt-Assertion", "a1"), ("X-Registry-Auth", "a1"), ("X-Identity", jwt),
        ("X-Upstream", "Bearer a1"), ("X-Upstream", "bEARER a1"),
    ])
    func aSecretStaysWithItsOriginAndIsRedacted(name: String, value: String) async throws {
        let headers = Headers([name: value])
        _ = try await stub.client(base: nil).data(for: .get("https://api.test/start", headers: headers))
        #expect(values(of: HeaderName(name)) == [value, nil, value] && headers.description == "\(name): <redacted>")
    }

    @Test(arguments: [
        ("X-Request-Id", "7"), ("X-GitHub-Api-Version", "2022-11-28"), ("Idempotency-Key", "k"), ("X-Version", "1.2.3"),
        ("X-Role", "Bearers"), ("X-Meta", "eyJhIjoxfQ"), ("WWW-Authenticate", "Bearer realm=api"),
        ("Sec-WebSocket-Protocol", "v1.channel.k8s.io, graphql-transport-ws"),
    ])
    func anOrdinaryHeaderFollowsAndIsShown(name: String, value: String) async throws {
        let headers = Headers([name: value])
        _ = try await stub.client(base: nil).data(for: .get("https://api.test/start", headers: headers))
        #expect(values(of: HeaderName(name)) == [value, value, value] && headers.description == "\(name): \(value)")
    }

    @Test(arguments: [
        ("realtime", "openai-insecure-api-key.sk-1"),
        ("v4.channel.k8s.io", "base64url.bearer.authorization.k8s.io.c2s"),
        ("token", "sk-1"), ("chat", jwt),
    ])
    func onlyTheSubprotocolWithAKeyIsSecret(plain: String, key: String) async throws {
        let headers: Headers = [.webSocketProtocol: "\(plain), \(key)"]
        _ = try await stub.client(base: nil).data(for: .get("https://api.test/start", headers: headers))
        #expect(values(of: .webSocketProtocol) == ["\(plain), \(key)", plain, "\(plain), \(key)"])
        #expect(headers.description == "Sec-WebSocket-Protocol: \(plain), <redacted>")
    }

    @Test(arguments: [nil, "https://api.test"])
    func aMiddlewareKnowsTheOriginalOrigin(base: String?) async throws {
        let signer = Signer(name: "X-Signature", checksOrigin: true)
        _ = try await stub.client(base: base, signer).text("https://api.test/start")
        #expect(
            values(of: "X-Signature") == ["s3", nil, "s3"]
                && signer.origins.current == Array(repeating: "api.test", count: 3))
    }

    @Test func aMarkHoldsEvenAgainstACarelessMiddleware() async throws {
        let log = Locked("")
        var api = stub.client(
            base: nil, Signer(name: "X-Tenant", checksOrigin: false), .logging { text in log.withLock { $0 += text } })
        api.headers.markSecret("x-tenant")
        _ = try await api.text("https://api.test/start")
        #expect(values(of: "X-Tenant") == ["s3", nil, "s3"])
        #expect(log.current.includes("> X-Tenant: <redacted>") && !log.current.includes("s3"))
        #expect(try await !api.curlCommand(for: .get("https://api.test/")).includes("s3"))
    }

    @Test func aMarkHoldsForMirrorsButNotAgainstTheCaller() async throws {
        var request = Request.get("https://other.test/", headers: ["X-Tenant": "s3"])
        request.headers.markSecret("X-Tenant")
        #expect(request.headers == ["X-Tenant": "s3"])
        _ = try await stub.client().data(for: request)
        _ = try await stub.client().data(for: request.moved(to: "https://mirror.test/"))
        #expect(values(of: "X-Tenant") == ["s3", nil])
    }
}
