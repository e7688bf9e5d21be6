import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data
private let other: Data = DownloadFixture.other

/// Downloads that are read in order, and destinations that are not plain files.
struct PipeTests {
    private let fixture: DownloadFixture

    private var scratch: Scratch { fixture.scratch }

    init() throws { fixture = try DownloadFixture() }

    private func body(from server: LoopbackServer, _ adjust: (inout DownloadOptions) -> Void = { _ in }) throws
        -> ResponseBody
    {
        var options = DownloadOptions(retry: .quick(3))
        adjust(&options)
        // The closure keeps the server running for as long as the body is read.
        return try server.client().resumingBytes(for: .get("/f"), options: options) {
            [reports = fixture.reports] report in
            withExtendedLifetime(server) { reports.withLock { $0.append(report) } }
        }
    }

    private func read(_ body: ResponseBody) async -> (bytes: Data, error: (any Error)?) {
        let (chunks, error) = await body.outcome()
        return (chunks.reduce(into: Data()) { $0 += $1 }, error)
    }

    // MARK: Resuming

    @Test func theBytesCarryOnAfterEachCut() async throws {
        let server = try LoopbackServer { .file(data, for: $0).cut(after: 150_000) }
        let (bytes, error) = await read(try body(from: server))
        #expect(bytes == data && error == nil)
        #expect(server.ranges == [nil, "bytes=150000-", "bytes=300000-"])
        #expect(fixture.reports.current.last?.phase == .finished && fixture.reports.current.last?.completed == 400_000)
    }

    @Test func aServerWithoutRangesIsSkippedThrough() async throws {
        let whole = Reply.data(data, headers: [.eTag: "\"v1\""])
        let (bytes, error) = await read(try body(from: .cutOnce(first: { _ in whole }, later: { _ in whole })))
        #expect(bytes == data && error == nil)
    }

    @Test func aChangedFileEndsTheBytesWithoutAnyOfItsOwn() async throws {
        let (bytes, error) = await read(try body(from: .cutOnce(later: { .file(other, for: $0, eTag: "\"v2\"") })))
        #expect(bytes.elementsEqual(data.prefix(300_000)))
        #expect(error?.kind == .connectionLost && error?.text.includes("changed") == true)
    }

    @Test(arguments: [true, false])
    func withoutAValidatorOnlyAChecksumResumes(hasChecksum: Bool) async throws {
        let unlabelled: @Sendable (RecordedRequest) -> Reply = { .file(data, for: $0, eTag: nil, lastModified: nil) }
        let server = try LoopbackServer.cutOnce(first: unlabelled, later: unlabelled)
        let checksum = try data.checksum
        let (bytes, error) = await read(try body(from: server) { $0.checksum = hasChecksum ? checksum : nil })
        #expect(bytes.elementsEqual(hasChecksum ? data : data.prefix(300_000)))
        #expect(error?.kind == (hasChecksum ? nil : .connectionLost))
    }

    @Test func aMirrorTakesOverUnderAChecksum() async throws {
        let server = try LoopbackServer.cutOnce(later: { _ in .text(status: 404) })
        let mirror = try LoopbackServer { .file(data, for: $0, eTag: "\"m\"") }
        let checksum = try data.checksum
        let (bytes, error) = await read(
            try body(from: server) {
                $0.checksum = checksum
                $0.mirrors = [mirror.url("/f")]
            })
        #expect(bytes == data && error == nil)
    }

    // MARK: Checksums

    @Test(arguments: [true, false])
    func aWrongFileIsCutShort(hasLength: Bool) async throws {
        let server = try LoopbackServer(hasLength ? .data(other) : .chunks([other]))
        let checksum = try data.checksum
        let (bytes, error) = await read(try body(from: server) { $0.checksum = checksum })
        #expect(error is ChecksumError && bytes == other.dropLast(65536) && server.requests.count == 1)
    }

    @Test func aHashThatTheServerOffersHoldsBackTheEndToo() async throws {
        let server = try LoopbackServer(.data(other, headers: ["X-Checksum-Sha256": try data.checksum.hex]))
        let (bytes, error) = await read(try body(from: server))
        #expect(error is ChecksumError && bytes.count == other.count - 65536)
    }

    @Test func anEmptyFileHasNoBytes() async throws {
        let checksum = try Data().checksum
        let (bytes, error) = await read(try body(from: LoopbackServer(.text())) { $0.checksum = checksum })
        #expect(bytes.isEmpty && error == nil)
    }

    // MARK: Several connections

    @Test func rangesAreFetchedAheadAndPutInOrder() async throws {
        let gate = Gate()
        let server = try LoopbackServer { .file(data, for: $0).fault(.wait(gate), at: .body(after: 1000)) }
        let body = try body(from: server) {
            $0.connections = 4
            $0.tuning.smallestShare = 20_000
        }
        async let outcome = read(body)
        try await waitUntil("four ranges are on their way") { server.requests.count >= 4 }
        gate.open()
        #expect(await outcome.bytes.elementsEqual(data))
        #expect(server.ranges.dropFirst().allSatisfy { $0?.hasSuffix("-") == false })
    }

    @Test func noRangeIsAskedForFurtherAheadThanTheWindow() async throws {
        let taken = Locked(0)
        let furthestAhead = Locked(0)
        let server = try LoopbackServer { request in
            let end = request.range(inFileOfSize: data.count)?.upperBound ?? 0
            furthestAhead.withLock { $0 = max($0, end - taken.current) }
            // The first reply is of the whole file, and would leave the others nothing to do.
            return Reply.file(data, for: request).cut(after: request.index == 0 ? 1000 : .max)
        }
        let body = try body(from: server) {
            $0.connections = 3
            $0.tuning.smallestShare = 5_000
            $0.tuning.window = 60_000
        }
        var bytes = Data()
        var largestChunk = 0
        for try await chunk in body {
            bytes += chunk
            largestChunk = max(largestChunk, chunk.count)
            taken.replace(with: bytes.count)
        }
        #expect(bytes.elementsEqual(data) && server.requests.count > 10)
        // A chunk has left the sink a moment before this loop counts it.
        #expect(furthestAhead.current <= 60_000 + largestChunk)
    }

    @Test func leavingTheLoopClosesTheConnection() async throws {
        let server = try LoopbackServer { .file(data, for: $0).fault(.stall, at: .body(after: 1000)) }
        for try await _ in try body(from: server) { break }
        try await server.waitForClosedConnections()
        #expect(server.requests.count == 1)
    }

    // MARK: Destinations

    @Test func aFIFOIsWrittenAndNotReplaced() async throws {
        try #require(mkfifo(scratch["f"], 0o600) == 0)
        let reader = try Child(script: "cat f", in: scratch.root)
        #expect(try await fixture.fetch(.cutOnce()).size == 400_000)
        #expect(try await reader.finish().output.elementsEqual(data))
        #expect(FileStatus(path: scratch["f"])?.isPipeOrSocket == true && scratch.files.isEmpty)
    }

    @Test func aServerCannotChooseAFIFO() async throws {
        try #require(mkfifo(scratch["pipe"], 0o600) == 0)
        let server = try LoopbackServer(.text("x", headers: [.contentDisposition: "attachment; filename=pipe"]))
        let error = await thrown { try await server.client().download("/f", to: scratch.root + "/") }
        #expect(error?.text.includes("not a regular file") == true)
    }

    /// There are more of them than the cooperative pool has threads.
    @Test func stalledFIFOsHoldUpNoStream() async throws {
        let server = try LoopbackServer {
            $0.path == "/feed" ? .events(["data: 1\n\n", "data: 2\n\n"]) : .file(data, for: $0)
        }
        let client = server.client()
        let paths = (0...min(ProcessInfo.processInfo.activeProcessorCount, 16)).map { scratch["pipe\($0)"] }
        let readers = try paths.map { path in
            try #require(mkfifo(path, 0o600) == 0)
            return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
        }
        defer { for reader in readers { close(reader) } }
        let downloads = paths.map { path in Task { try await client.download("/f", to: path) } }
        try await waitUntil("each pipe has bytes") {
            readers.allSatisfy { reader in
                var request = pollfd(fd: reader, events: Int16(POLLIN), revents: 0)
                return poll(&request, 1, 0) == 1 && request.revents & Int16(POLLIN) != 0
            }
        }
        #expect(try await client.events(for: .get("/feed")).prefix(2).all().map(\.data) == ["1", "2"])
        for download in downloads {
            download.cancel()
            #expect(await thrown { try await download.value } is CancellationError)
        }
    }

    @Test(arguments: [true, false])
    func aLinkStaysAndItsTargetIsDownloaded(targetExists: Bool) async throws {
        try #require(symlink("real/file", scratch["f"]) == 0 && mkdir(scratch["real"], 0o700) == 0)
        if targetExists { try scratch.write("real/file", "old") }
        let file = try await fixture.fetch(.cutOnce()) { $0.overwrites = true }
        #expect(file.path == scratch["f"] && FileStatus(linkAt: scratch["f"])?.isLink == true)
        #expect(try scratch.data("real/file") == data && scratch.files == ["f", "real/file"])
    }

    @Test func aPartialFileBesideALinkIsResumed() async throws {
        let server = try LoopbackServer.cutOnce()
        #expect(await thrown { try await fixture.fetch(server, retries: 0) } != nil)
        try #require(symlink("target", scratch["f"]) == 0)
        try await fixture.fetch(server)
        #expect(try scratch.files == ["f", "target"] && scratch.data("target") == data && server.ranges[1] != nil)
    }

    @Test func aServerCannotChooseALink() async throws {
        try #require(symlink(scratch.write("outside", "mine"), scratch["link"]) == 0)
        let server = try LoopbackServer(.text("x", headers: [.contentDisposition: "attachment; filename=link"]))
        let options = DownloadOptions(overwrites: true)
        let error = await thrown { try await server.client().download("/f", to: scratch.root + "/", options: options) }
        #expect(try error?.file?.kind == .unwritable && scratch.text("outside") == "mine")
    }

    @Test func aLoopOfLinksIsRefused() async throws {
        try #require(symlink("f", scratch["f"]) == 0)
        #expect(await thrown { try await fixture.fetch(.cutOnce()) }?.file?.kind == .unwritable)
    }
}
