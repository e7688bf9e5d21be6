import RunnelCore
import RunnelTesting
import TestSupport
import Testing

struct RedirectTests {
    @Test(arguments: [
        (302, "POST", "GET"), (303, "PUT", "GET"), (301, "PUT", "PUT"), (307, "POST", "POST"),
        (308, "POST", "POST"),
    ])
    func methodAndBodyFollowTheStatus(code: Int, method: String, expected: String) async throws {
        let server = try LoopbackServer(.redirect(to: "../b?q=1", status: HTTPStatus(code)), .text())
        let head = try await server.client().data(
            for: Request(method: HTTPMethod(method), "/x/a", body: .text("hi"))
        ).head
        let last = server.requests[1]
        #expect(last.method.name == expected && last.target == "/b?q=1" && head.target.text == server.url("/b?q=1"))
        #expect(
            last.text == (expected == "GET" ? "" : "hi") && last.headers.contains(.contentType) == (expected != "GET"))
    }

    @Test(arguments: [(301, "POST"), (302, "PUT"), (302, "PATCH"), (302, "DELETE")])
    func aRedirectThatWouldLoseAWriteIsAFailureUnlessItMayResend(code: Int, method: String) async throws {
        let server = try LoopbackServer { $0.path == "/a" ? .redirect(to: "b", status: HTTPStatus(code)) : .text() }
        var request = Request(method: HTTPMethod(method), "/a", body: .text("hi"))
        let failure = await thrown { try await server.client().data(for: request) }?.server
        #expect(failure?.description.includes(server.url("/b")) == true && server.requests.count == 1)

        request.options.redirects = .follow
        request.options.redirects?.resendingStatuses = [HTTPStatus(code)]
        _ = try await server.client().data(for: request)
        #expect(server.requests.last.map { [$0.method.name, $0.path, $0.text] } == [method, "/b", "hi"])
    }

    @Test func httpsIsNotLeftForHTTPUnlessThatIsAllowed() async throws {
        let stub = StubTransport {
            $0.target.scheme == "https" ? Response(status: 302, headers: [.location: "http://api.test/"]) : Response()
        }
        var api = stub.client()
        api.headers["X-Tenant"] = "harbour"
        #expect(await thrown { try await api.text("/") }?.transport?.cause == .downgrade && stub.requests.count == 1)
        api.options.redirects = .refuse
        #expect(try await api.response(for: .get("/")).status == 302)
        api.options.redirects = .follow
        api.options.redirects?.allowsDowngrade = true
        _ = try await api.text("/")
        #expect(stub.requests.last?.target.scheme == "http" && stub.requests.last?.headers["X-Tenant"] == nil)
    }

    @Test func secretsStayWithTheirOrigin() async throws {
        let back = Locked("")
        let other = try LoopbackServer { _ in .redirect(to: back.current) }
        let home = try LoopbackServer(.redirect(to: "/same"), .redirect(to: other.url("/")), .text())
        back.replace(with: home.url("/back"))
        let headers: Headers = [
            .authorization: "a", .cookie: "c", "X-API-Key": "k", .host: "home.test", "X-Request-Id": "t",
        ]
        _ = try await home.client().data(for: .get("/", headers: headers))
        #expect(
            home.requests.count == 3
                && home.requests.allSatisfy { request in headers.allSatisfy { request.headers[$0.name] == $0.value } })
        #expect(headers.filter { other.requests[0].headers[$0.name] == $0.value }.map(\.name) == ["X-Request-Id"])
    }

    @Test func rawBytesInLocationAreEscapedAsTheyCame() async throws {
        let moved = Data("HTTP/1.1 302 \r\nContent-Length: 0\r\nLocation: /caf") + [0xE9] + Data(" x%2F\r\n\r\n")
        let server = try LoopbackServer(.raw(moved), .text())
        _ = try await server.client().text("/")
        #expect(server.requests.last?.target == "/caf%E9%20x%2F")
    }

    @Test func loopsAndOtherSchemesFail() async throws {
        let server = try LoopbackServer {
            .redirect(to: $0.path == "/file" ? "file:///etc/passwd" : "/loop")
        }
        #expect(await thrown { try await server.client().text("/loop") }?.kind == .tooManyRedirects)
        #expect(server.requests.count == 21)
        #expect(await thrown { try await server.client().text("/file") }?.kind == .protocolViolation)
    }

    @Test func aPolicyRefusesOrDecides() async throws {
        let server = try LoopbackServer { $0.path == "/" ? .redirect(to: "/offered") : .text($0.path) }
        var api = server.client()
        api.options.redirects = .refuse
        #expect(await thrown { try await api.text("/") }?.server?.headers[.location] == "/offered")
        api.options.redirects = .decide { proposed, _ in Request(proposed.target.text + "/changed") }
        #expect(try await api.text("/") == "/offered/changed")
    }

    @Test func aOneShotBodyIsNotSentTwice() async throws {
        let server = try LoopbackServer(.redirect(to: "/b", status: 307))
        let failure = await thrown {
            try await server.client().data(for: .post("/", body: .oneShot(chunks([Data("x")]))))
        }?.transport
        #expect(failure?.description.includes("only once") == true && failure?.mayHaveBeenSent == true)
        #expect(server.requests.map(\.text) == ["x"])
    }

    @Test(arguments: [("/items", false), ("/items/7", true)])
    func a302ThatOnlyInsistsOnTLSHasNotTakenAPost(path: String, isResult: Bool) async {
        let stub = StubTransport { request in
            request.method == .post
                ? Response(status: 302, headers: [.location: "https://api.test\(path)"]) : Response()
        }
        let error = await thrown { try await stub.client(base: "http://api.test").send(.post("/items")) }
        #expect(error?.server?.status == (isResult ? nil : 302) && stub.requests.count == (isResult ? 2 : 1))
    }
}
