import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// A write counts only once the server has taken all of it.
struct DeliveryTests {
    private struct HangUp: Error {}

    /// More than the kernel's buffers hold.
    private static let size: Int = 32 << 20

    private func serve(_ handle: @escaping @Sendable (RecordedRequest) -> Handling) throws -> LoopbackServer {
        try LoopbackServer(port: 0, bodyLimit: 0, requestLimit: 10, handle: handle)
    }

    @Test(arguments: [Reply.text("ok"), .text(status: 204), .chunks([Data("ok")])], [true, false])
    func anEarlySuccessDoesNotStopTheBody(reply: Reply, hasLength: Bool) async throws {
        let server = try serve { _ in .acceptEarly(reply) { _ in } }
        let bytes = Data(count: Self.size)
        let body: RequestBody = hasLength ? .bytes(bytes) : .oneShot(ResponseBody(bytes))
        try await server.client().upload(body, to: "/")
        try await waitUntil("the server has read it") { server.requests[0].isComplete }
        #expect(server.requests.map(\.bodySize) == [Int64(Self.size)])
    }

    @Test func anEarlySuccessAndACloseIsAFailureWithBothCounts() async throws {
        let server = try serve { _ in .acceptEarly(.text("ok")) { _ in throw HangUp() } }
        let error = try #require(
            await thrown { try await server.client().upload(.bytes(Data(count: Self.size)), to: "/") })
        #expect(error.kind == .connectionLost && error.transport?.cause == .bodyNotTaken)
        #expect(error.text.includes("of the body's \(Self.size) bytes"))
    }

    @Test func anUploadThatStillDrainsIsNotIdle() async throws {
        // The kernel takes most of the body at once, and the server needs several times the limit to read that.
        let server = try serve { _ in .read(take: { usleep(UInt32($0.count)) }, reply: { _ in .text("ok") }) }
        var api = server.client()
        api.options.idleTimeout = .milliseconds(1500)
        #expect(try await api.upload(.bytes(Data(count: 4 << 20)), to: "/").text == "ok")
    }

    @Test func anUploadThatHasStoppedDrainingIsIdle() async throws {
        let server = try serve { _ in .refuse(.text().fault(.stall, at: .head(after: 0))) }
        var api = server.client()
        api.options.idleTimeout = .milliseconds(300)
        let error = await thrown { try await api.upload(.bytes(Data(count: Self.size)), to: "/") }
        #expect(error?.transport?.cause == .idleTimeout)
    }

    @Test(arguments: [302, 303] as [HTTPStatus])
    func aRedirectBeforeTheBodyIsNoResult(status: HTTPStatus) async throws {
        let server = try serve { _ in .refuse(.redirect(to: "/page", status: status)) }
        let error = await thrown { try await server.client().send(.post("/", body: .bytes(Data(count: Self.size)))) }
        #expect(error?.server?.status == status && error?.text.includes("before it had the whole body") == true)
        #expect(server.requests.count == 1)
    }
}
