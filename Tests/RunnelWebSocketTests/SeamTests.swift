import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// WebSockets work through whatever an app puts around the engine.
struct SeamTests {
    private struct Wrapper: Transport {
        let base: any Transport

        func send(_ request: Request) async throws -> Response {
            let response = try await base.send(request)
            return Response(head: response.head, body: response.body)
        }
    }

    /// Keeps nothing of a response but its status, its headers and its bytes.
    private struct Rebuilder: Middleware {
        let stage: MiddlewareStage
        let byteCount: Locked<Int> = Locked(0)

        func intercept(_ request: Request, next: Next) async throws -> Response {
            let response = try await next(request)
            let counted = response.body.map { chunk in
                byteCount.withLock { $0 += chunk.count }
                return chunk
            }
            return Response(
                head: ResponseHead(status: response.head.status, headers: response.head.headers),
                body: ResponseBody(chunks: counted))
        }
    }

    private let server: LoopbackServer

    init() throws { server = try .webSocket { peer, _ in try peer.echo() } }

    private func expectEcho(through client: Client) async throws {
        let answer = try await client.withWebSocket(server.url("/")) { socket in
            try await socket.send("hello")
            return try await socket.receive()
        }
        #expect(answer == .text("hello"))
        try await server.waitForClosedConnections()
    }

    @Test func aTransportMayWrapTheEngine() async throws {
        try await expectEcho(through: Client(transport: Wrapper(base: CurlTransport.isolated())))
    }

    @Test(arguments: [MiddlewareStage.call, .hop, .wire])
    func aMiddlewareMayRebuildTheResponseAndSeesEveryByte(stage: MiddlewareStage) async throws {
        let rebuilder = Rebuilder(stage: stage)
        try await expectEcho(through: server.client(rebuilder))
        // The echo's frame, and the close's.
        #expect(rebuilder.byteCount.current == 7 + 4)
    }

    @Test func aTransportThatKeepsItsConnectionIsNamedAsTheCause() async {
        let error = await thrown { try await StubTransport(status: 101).client().withWebSocket("/") { _ in } }
        #expect(error?.kind == .unsupported && error?.text.includes("did not hand over") == true)
    }
}
