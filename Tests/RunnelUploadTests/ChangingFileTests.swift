import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// A server never gets the whole of a file that changed on the way.
struct ChangingFileTests {
    enum Change: CaseIterable {
        case overwrite, append, truncate
    }

    @Test(arguments: Change.allCases, [true, false])
    func theLastBytesAreHeldBack(change: Change, isForm: Bool) async throws {
        let scratch = try Scratch()
        let file = try File(scratch["f"], .update)
        try file.truncate(to: 64 << 20)
        try file.setModified(Date(timeIntervalSince1970: 1))
        let server = try LoopbackServer(
            recordedBodyLimit: 0,
            early: { _ in
                switch change {
                case .overwrite: try? file.write(Data("new"), at: 0)
                case .append: try? file.write(Data("more"), at: 64 << 20)
                case .truncate: try? file.truncate(to: 63 << 20)
                }
                return nil
            }, reply: { _ in .text() })
        let body: RequestBody = isForm ? try .multipart([.file("f", path: scratch["f"])]) : try .file(scratch["f"])
        let error = await thrown { try await server.client(.retry(.quick(2))).upload(body, to: "/") }
        #expect(error?.file?.kind == .unreadable && error?.text.includes("changed") == true)
        try await server.waitForClosedConnections()
        #expect(server.requests.map(\.isComplete) == [false])
    }

    @Test func aFileThatGrewSinceItsLengthWasTakenIsNotCutShort() async throws {
        let scratch = try Scratch()
        let body = try RequestBody.file(scratch.write("f", "one"))
        try scratch.write("f", "one, two")
        let server = try LoopbackServer(.text())
        #expect(await thrown { try await server.client().upload(body, to: "/") }?.text.includes("changed") == true)
        #expect(!server.requests.contains { $0.isComplete })
    }
}
