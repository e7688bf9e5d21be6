import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct NamingTests {
    private static let names = [
        ("", "/a/tide%20table.csv?x=1", "tide table.csv"), ("inline", "/", "index.html"), ("", "/%2E%2E%2Fup", "up"),
        ("attachment; FileName = \"a;b.txt\"", "/u", "a;b.txt"),
        ("attachment; filename=plain; filename*=utf-8'de'%C3%BCber", "/u", "über"),
        ("attachment; filename*=koi8-r''%C1; filename=plain", "/u", "plain"),
        ("attachment; filename=\"../../etc/x\"", "/u", "x"),
        ("attachment; filename=C:\\dir\\x.exe", "/u", "x.exe"), ("attachment; filename=.bashrc", "/u", "bashrc"),
        ("attachment; filename=-rf", "/u", "rf"), ("attachment; filename=..", "/u", "u"),
        ("attachment; filename*=UTF-8''a%0A%1B%00%E2%80%AEb", "/u", "a____b"),
        (
            "attachment; filename=\(String(repeating: "é", count: 200)).tar.gz", "/u",
            String(repeating: "é", count: 113) + ".tar.gz"
        ),
    ]

    @Test(arguments: names)
    func theNameIsOneSafeComponent(disposition: String, target: String, expected: String) async throws {
        let scratch = try Scratch()
        let server = try LoopbackServer(.text("x", headers: [.contentDisposition: disposition]))
        let file = try await server.client().download(
            .get(target), to: .folder(scratch["in/here"]), options: DownloadOptions()
        ) { _ in }
        #expect(scratch.files == ["in/here/" + expected] && file.path == scratch["in/here/" + expected])
    }

    @Test(arguments: [true, false])
    func aNamedFileResumesInALaterRun(isNamedByHeader: Bool) async throws {
        let scratch = try Scratch()
        let reply: @Sendable (RecordedRequest) -> Reply = {
            .file(
                DownloadFixture.data, for: $0,
                headers: isNamedByHeader ? [.contentDisposition: "attachment; filename=n"] : [:])
        }
        let server: LoopbackServer = try .cutOnce(first: reply, later: reply)
        for _ in 0..<2 {
            _ = try? await server.client().download(
                .get("/u"), to: .folder(scratch.root), options: DownloadOptions(retry: .quick(0))
            ) { _ in }
        }
        #expect(try scratch.data(isNamedByHeader ? "n" : "u") == DownloadFixture.data)
        #expect(server.ranges.last == "bytes=234464-" && server.requests.count == (isNamedByHeader ? 3 : 2))
    }
}
