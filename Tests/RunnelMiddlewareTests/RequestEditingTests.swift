import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct RequestEditingTests {
    private let editor: BuiltInMiddleware = .editingRequests { request in
        request.headers[.authorization] = "Bearer s3"
        request.headers.append("X-Request-Id", "1")
    }

    @Test func editsOnceAndKeepsCredentialsAtTheirOrigin() async throws {
        let other = try LoopbackServer(.text())
        let home = try LoopbackServer(.redirect(to: other.url("/")))
        let client = home.client(editor)
        _ = try await client.text("/")
        _ = try await client.text(other.url("/"))
        #expect(home.requests.map { $0.headers[.authorization] } == ["Bearer s3"])
        #expect(other.requests.map { $0.headers[.authorization] } == [nil, nil])
        #expect(other.requests.map { $0.headers["X-Request-Id"] } == ["1", "1"])
    }

    @Test func canRunForEachHop() async throws {
        let server = try LoopbackServer(.redirect(to: "/b"), .text())
        _ = try await server.client(.editingRequests(at: .hop) { $0.headers["X-Path"] = $0.target.path }).text("/a")
        #expect(server.requests.map { $0.headers["X-Path"] } == ["/a", "/b"])
    }

    @Test func aCurlCommandShowsTheEdit() async throws {
        #expect(try await StubTransport().client(editor).curlCommand(for: .get("/")).includes("X-Request-Id: 1"))
    }

    @Test func aResponseDescribesItsLastRequest() async throws {
        let server = try LoopbackServer(.redirect(to: "/b", status: 307), .text(status: .forbidden))
        let client = server.client(editor)
        let head = try #require(
            await thrown { try await client.data(for: .put("/a", body: .text("hi"))) }?.server?.head)
        let command = try #require(head.curlCommand())
        #expect(command.includes("-X PUT") && command.includes("--data-raw hi") && command.hasSuffix(server.url("/b")))
        var dumped = ""
        dump(head, to: &dumped)
        #expect(!command.includes("Bearer s3") && !dumped.includes("Bearer s3"))
        #expect(head.curlCommand(revealsSecrets: true)?.includes("Bearer s3") == true)
        #expect(ResponseHead().curlCommand() == nil)
    }

    @Test func aResponseDoesNotKeepALargeBody() async throws {
        let response = try await StubTransport().client().response(for: .put("/", body: .bytes(Data(count: 1 << 20))))
        #expect(response.head.curlCommand()?.includes("--data-binary @-") == true)
    }
}
