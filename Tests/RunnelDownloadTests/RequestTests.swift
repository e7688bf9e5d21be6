import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data

/// Servers that are particular about what they are asked.
struct RequestTests {
    private let fixture: DownloadFixture

    init() throws { fixture = try DownloadFixture() }

    @Test func aFileThatIsServedOnlyInClosedRangesArrives() async throws {
        let server = try LoopbackServer { request in
            request.headers[.range]?.hasSuffix("-") == false
                ? Reply.file(data, for: request).cut(after: 150_000) : .text(status: 400)
        }
        #expect(await thrown { try await fixture.fetch(server, retries: 0) }?.kind == .connectionLost)
        try await fixture.fetch(server)
        #expect(try fixture.holds() && fixture.restarts.isEmpty)
        #expect(server.ranges.count { $0?.hasSuffix("-") != false } == 2)
    }

    @Test func aTrue400IsReportedAfterOneMoreTry() async throws {
        let server = try LoopbackServer(.text("no month", status: 400), .text("no ranges", status: 403))
        #expect(
            await thrown { try await fixture.fetch(server) }?.server?.body.text == "no month"
                && server.requests.count == 2)
    }

    @Test(
        arguments: [nil, Data(), Data("short"), data, DownloadFixture.other],
        [nil, 1_500_000_000.0, 1_600_000_000, 1_700_000_000])
    func aLinkWithAQueryIsUsedOnce(existing: Data?, written: Double?) async throws {
        // Nothing but a hash could tell other bytes of the server's own size and date.
        guard written != 1_600_000_000 || existing != DownloadFixture.other else { return }
        let server = try LoopbackServer {
            $0.index == 0 && $0.method == .get
                ? .file(data, for: $0, headers: [.contentDisposition: "inline; filename=f"]) : .text(status: 403)
        }
        if let existing { try fixture.scratch.write("f", existing) }
        if let written { try? File(fixture.scratch["f"], .read).setModified(Date(timeIntervalSince1970: written)) }
        try await server.client().download(
            "/f?token=1", to: fixture.scratch.root + "/", options: DownloadOptions(overwrites: true))
        #expect(try fixture.holds() && server.requests.count == 1)
    }

    @Test func theURLMayNameTheFileDespiteTheServer() async throws {
        var options = DownloadOptions()
        options.usesContentDisposition = false
        let server = try LoopbackServer(.data(data, headers: [.contentDisposition: "attachment; filename=other"]))
        try await server.client().download("/f", to: fixture.scratch.root + "/", options: options)
        #expect(try fixture.holds())
    }
}
