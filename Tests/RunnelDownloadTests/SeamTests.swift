import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct SeamTests {
    /// Has only the one method that a stub must have.
    private struct Wrapper: Downloader {
        let base: Client

        func download(
            _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
            progress: @escaping @Sendable (TransferProgress) -> Void
        ) async throws -> DownloadedFile {
            try await base.download(request, to: destination, options: options, progress: progress)
        }
    }

    private let scratch: Scratch

    init() throws { scratch = try Scratch() }

    @Test func aWrapperGivesBytesAndListsToo() async throws {
        let server = try LoopbackServer { $0.path == "/gone" ? .text(status: 404) : .text($0.path) }
        let wrapper: any Downloader = Wrapper(base: server.client())
        #expect(try await wrapper.resumingBytes(for: .get("/a")).collect(upTo: 100).text == "/a")
        let results = try await wrapper.download([.get("/b"), .get("/gone")], into: scratch.root)
        #expect(results.map { (try? $0.get())?.size } == [2, nil])
        #expect(try scratch.text("b") == "/b")
        let error = await thrown { try await wrapper.preview([], jobs: 1, options: DownloadOptions()) { _, _ in } }
        #expect(error?.kind == .unsupported)
    }

    @Test func onlyAChecksumLetsADownloadLeaveHTTPS() async throws {
        let stub = StubTransport { request in
            guard request.target.scheme == "http" else {
                return Response(status: 302, headers: [.location: "http://api.test/file"])
            }
            return Response(headers: [.contentLength: "4"], body: Data("tide"))
        }
        var api = stub.client()
        api.headers["X-Harbour"] = "s3"
        api.middleware = [try Netrc(path: scratch.write("netrc", "machine api.test login me password s3"))]
        #expect(await thrown { try await api.download("/file", to: scratch["a"]) }?.transport?.cause == .downgrade)
        #expect(stub.requests.count == 1)
        try await api.download("/file", to: scratch["a"], checksum: Data("tide").checksum)
        #expect(stub.requests.map { $0.headers["X-Harbour"] } == ["s3", "s3", nil])
        #expect(stub.requests.map { $0.headers.contains(.authorization) } == [true, true, false])
    }
}
