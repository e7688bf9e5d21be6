import RunnelKit
import RunnelTesting
import TestSupport
import Testing

private let data: Data = DownloadFixture.data
/// Its last 64 KiB are right.
private let edited: Data = DownloadFixture.other.prefix(10) + data[10..<200_000]

/// Finishing a partial file that another program has left.
struct TakingUpTests {
    private let fixture: DownloadFixture

    private var scratch: Scratch { fixture.scratch }

    init() throws { fixture = try DownloadFixture() }

    @discardableResult
    private func finish(from server: LoopbackServer, checksum: Checksum? = nil, retries: Int = 3) async -> (any Error)?
    {
        await thrown {
            try await fixture.fetch(server, retries: retries) { ($0.resumesByOverlap, $0.checksum) = (true, checksum) }
        }
    }

    @Test(arguments: [Date(timeIntervalSince1970: 1_600_000_000), nil])
    func aFileThatMayBeOfAnOlderVersionIsComparedInFull(date: Date?) async throws {
        let server = try LoopbackServer { Reply.file(data, for: $0, lastModified: date).cut(after: 150_000) }
        for (mine, isStart) in [(edited, false), (data.prefix(200_000), true)] {
            try File(scratch.write("f", mine), .read).setModified(Date(timeIntervalSince1970: 1_500_000_000))
            #expect(await (finish(from: server) == nil) == isStart)
            #expect(try fixture.holds(isStart ? data : mine))
        }
    }

    @Test func aFileOfTheFullSizeIsNotJudgedByItsEnd() async throws {
        let holed = Data(count: 1000) + data.dropFirst(1000)
        try scratch.write("f", holed)
        #expect(
            try await finish(from: LoopbackServer { .file(data, for: $0) })?.file?.kind == .exists
                && fixture.holds(holed))
    }

    @Test func aJoinThatFailsItsHashGivesTheFileBackUntilAGoodOneComes() async throws {
        let isCut = Locked(true)
        let server = try LoopbackServer { request in
            Reply.file(data, for: request).cut(after: isCut.current && request.headers[.range] == nil ? 100_000 : .max)
        }
        try scratch.write("f", edited)
        #expect(try await finish(from: server, checksum: data.checksum, retries: 0) != nil)
        #expect(try scratch.files == ["f", "f.part", "f.part.json"] && scratch.data("f") == edited)
        isCut.replace(with: false)
        #expect(try await finish(from: server, checksum: data.checksum) == nil && fixture.holds())
        #expect(server.ranges.last == "bytes=\(100_000 - 65536)-")
    }

    @Test func aFileThatWasGivenBackIsNotAnotherURLsToReplace() async throws {
        try scratch.write("f", data.prefix(200_000))
        #expect(
            try await finish(from: LoopbackServer { .file(data, for: $0) }, checksum: Data().checksum) is ChecksumError)
        #expect(try await finish(from: LoopbackServer { .file(DownloadFixture.other, for: $0) })?.file?.kind == .exists)
        #expect(try scratch.data("f") == data.prefix(200_000))
    }

    @Test func aJoinThatFailsTheServersHashLeavesTheFileAsItWas() async throws {
        let hash = try DownloadFixture.other.checksum.hex
        try scratch.write("f", edited)
        let error = try await finish(
            from: LoopbackServer { .file(data, for: $0, headers: ["X-Checksum-Sha256": hash]) })
        #expect(try error is ChecksumError && fixture.holds(edited))
    }

    @Test(arguments: 0..<8)
    func noFailureOfTheDiskLosesTheFile(step: Int) async throws {
        struct Crash: Error {}
        let server = try LoopbackServer { .file(data, for: $0) }
        let checksum = try data.checksum
        let steps = Locked(0)
        try scratch.write("f", edited)
        _ = try? await fixture.fetch(server) { options in
            (options.resumesByOverlap, options.checksum) = (true, checksum)
            options.tuning.willChangeDisk = { change in
                if case .write = change { return }
                steps.withLock { $0 += 1 }
                if steps.current > step { throw Crash() }
            }
        }
        #expect(try scratch.files.contains { try scratch.data($0).starts(with: edited) || scratch.data($0) == data })
        #expect(await finish(from: server, checksum: checksum) == nil)
        #expect(try fixture.holds())
    }
}
