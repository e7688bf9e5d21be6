import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data
private let other: Data = DownloadFixture.other

/// Lists, other programs' partial files, fresh links and progress.
struct JobTests {
    private let fixture: DownloadFixture

    private var scratch: Scratch { fixture.scratch }

    init() throws { fixture = try DownloadFixture() }

    @Test func aListTriesAllReusesConnectionsAndSharesNoName() async throws {
        let server = try LoopbackServer { $0.path == "/missing" ? .text(status: 404) : .text($0.path) }
        let paths = ["/a/twin", "/missing", "/b/twin", "/twin.part"] + (0..<40).map { "/\($0)" }
        let results = try await server.client().download(
            paths.map { .get($0) }, into: scratch.root, options: DownloadOptions(overwrites: true))
        #expect(results.indices.filter { (try? results[$0].get()) == nil } == [1, 2])
        #expect(try scratch.text("twin") == "/a/twin" && scratch.files.count == 42 && server.connectionCount <= 10)
    }

    @Test(arguments: [0, 1000, 300_000, 400_000], [true, false])
    func anotherProgramsPartialFileIsTakenUp(size: Int, hasValidators: Bool) async throws {
        let server = try LoopbackServer {
            hasValidators ? .file(data, for: $0) : .file(data, for: $0, eTag: nil, lastModified: nil)
        }
        try scratch.write("f", data.prefix(size))
        #expect(try await fixture.fetch(server) { $0.resumesByOverlap = true }.wasCurrent == (size == data.count))
        // Without a date, only all of its bytes show which version a file is of.
        let isReadWhole = size == data.count || !hasValidators
        #expect(try fixture.holds() && (isReadWhole || server.bodyBytesSent <= data.count - size + 2 * 65536))
    }

    @Test(arguments: [other.prefix(300_000), data + [0]])
    func aFileWhoseEndDiffersIsLeftAlone(contents: Data) async throws {
        try scratch.write("f", contents)
        #expect(
            await thrown {
                try await fixture.fetch(LoopbackServer { .file(data, for: $0) }) { $0.resumesByOverlap = true }
            }?
            .file?.kind == .exists)
        #expect(try fixture.holds(contents))
    }

    @Test func eachLaterTryGetsAFreshRequest() async throws {
        let server = try LoopbackServer {
            $0.target == "/f?n=\($0.index)" ? .file(data, for: $0).cut(after: 150_000) : .text(status: 403)
        }
        try await fixture.fetch(server, "/f?n=0") { $0.renewRequest = { .get("/f?n=\(server.requests.count)") } }
        #expect(try fixture.holds() && server.requests.count == 3)
    }

    @Test func aFileTooLargeForTheDiskIsRefusedAtOnce() async throws {
        let server = try LoopbackServer(.text("x", headers: [.contentLength: "\(Int64.max)"]))
        #expect(
            await thrown { try await fixture.fetch(server) }?.text.includes("the disk has room for") == true
                && scratch.files.isEmpty)
    }

    @Test func aJournalDoesNotHideTheNameThatTheServerGivesNow() async throws {
        let server: LoopbackServer = try .cutOnce(later: {
            .file(other, for: $0, eTag: "\"v2\"", headers: [.contentDisposition: "attachment; filename=report"])
        })
        for query in ["1", "2"] {
            _ = try? await server.client().download(
                .get("/get?id=\(query)"), to: .folder(scratch.root), options: DownloadOptions(retry: .quick(0))
            ) { _ in }
        }
        #expect(try scratch.files == ["get.part", "get.part.json", "report"] && scratch.data("report") == other)
    }

    @Test func aReplacedFileKeepsItsPermissions() async throws {
        try File(scratch["f"], .create, permissions: 0o600).write(Data("private"))
        try await fixture.fetch(LoopbackServer(.data(data))) { $0.overwrites = true }
        #expect(FileStatus(path: scratch["f"])?.permissions == 0o600)
    }

    @Test func aReaderThatFallsBehindNeitherSlowsTheTransferNorMissesAPhase() async throws {
        let server: LoopbackServer = try .cutOnce(later: { .file(other, for: $0, eTag: "\"v2\"") })
        let updates = server.client().downloading(
            .get("/"), to: .file(scratch["f"]), options: DownloadOptions(retry: .quick(1))
        ).makeAsyncIterator()
        try await waitUntil("it has finished unread") { scratch.files == ["f"] }
        var phases: [TransferProgress.Phase] = []
        while let progress = try await updates.next() { phases.append(progress.phase) }
        #expect(phases == [.transferring, .waiting, .startingOver, .transferring, .finished])
    }

    @Test func leavingTheProgressLoopPauses() async throws {
        let server = try LoopbackServer { .file(data, for: $0).fault(.stall, at: .body(after: 1000)) }
        for try await progress in server.client().downloading(.get("/"), to: .file(scratch["f"]))
        where progress.completed > 0 { break }
        try await server.waitForClosedConnections()
        try await waitUntil("the journal is saved") { scratch.files == ["f.part", "f.part.json"] }
    }
}
