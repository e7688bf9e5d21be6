import Foundation
import RunnelKit
import RunnelTesting
import RunnelURLSession
import Testing

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// The parts of the `URLSession` engine that matter most on Apple's systems.
struct SessionTests {
    private let client: Client = Client(transport: URLSessionTransport())

    @Test(.timeLimit(.minutes(5))) func openStreamsDoNotHoldUpOthers() async throws {
        let server = try LoopbackServer(.events(["data: 1\n\n"]).fault(.stall, at: .end))
        var responses: [Response] = []
        for _ in 0..<12 { responses.append(try await client.sendUnchecked(Request(server.url("/")))) }
        #expect(server.openConnectionCount == responses.count)
    }

    @Test(.timeLimit(.minutes(5))) func aShortLineOfTextIsNotHeldBack() async throws {
        let reply = Reply.chunks([Data("one\n".utf8)], headers: [.contentType: "text/plain"]).fault(.stall, at: .end)
        let server = try LoopbackServer(reply)
        #expect(try await client.lines(for: .get(server.url("/"))).first { _ in true } == "one")
    }

    @Test func aStreamedBodyGoesThroughAFileThatIsRemoved() async throws {
        var abilities = SessionAbilities.system
        abilities.uploadsFiles = true
        let body = RequestBody.inputStream(InputStream(data: Data("tide".utf8)))
        var outgoing: SessionRequest? = try await SessionRequest(
            .put("https://a.test", body: body), abilities: abilities)
        let file = try #require(outgoing?.bodyFile)
        #expect(try Data(contentsOf: file) == Data("tide".utf8) && outgoing?.request.httpBody == nil)
        outgoing = nil
        #expect(!FileManager.default.fileExists(atPath: file.path))
    }

    @Test func eachSuspensionHasOneResumption() {
        let calls = Locked<[String]>([])
        let pause = TaskPause(
            suspend: { calls.withLock { $0.append("suspend") } }, resume: { calls.withLock { $0.append("resume") } })
        for _ in 0..<2 {
            for hasRoom in [true, false, false] { pause.delivering { hasRoom } }
            pause.readerHasCaughtUp()
            pause.readerHasCaughtUp()
        }
        #expect(calls.current == ["suspend", "resume", "suspend", "resume"])
    }
}
