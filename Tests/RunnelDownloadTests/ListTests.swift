import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelDownload

private let data: Data = DownloadFixture.data

/// Lists of items, their small files and their progress.
struct ListTests {
    private let scratch: Scratch

    init() throws { scratch = try Scratch() }

    private func items(_ names: [String]) -> [DownloadItem] { names.map { DownloadItem("/" + $0, to: scratch[$0]) } }

    @Test func eachItemHasItsOwnPathChecksumAndMirrors() async throws {
        let server = try LoopbackServer { $0.path.hasPrefix("/gone") ? .text(status: 404) : .text($0.path) }
        let mirror = try LoopbackServer(.text("mirrored"))
        let items = [
            DownloadItem("/a", to: scratch["x/y/a"], checksum: try Data("/a").checksum),
            DownloadItem("/b", to: scratch["b"], checksum: try Data("/a").checksum),
            DownloadItem("/gone1", to: scratch["c"], mirrors: [mirror.url("/c")]),
            DownloadItem("/gone2", to: scratch["d"]), DownloadItem("/e", to: scratch["x"] + "/"),
        ]
        var options = DownloadOptions()
        options.mirrors = [mirror.url("/shared")]
        let outcomes = try await server.client().downloading(items, options: options).all().sorted {
            $0.index < $1.index
        }
        #expect(outcomes.map(\.item.request.target.path) == ["/a", "/b", "/gone1", "/gone2", "/e"])
        #expect(
            outcomes.map { try? $0.result.get().path } == [scratch["x/y/a"], nil, scratch["c"], nil, scratch["x/e"]])
        #expect(throws: ChecksumError.self) { try outcomes[1].result.get() }
        #expect(try scratch.text("c") == "mirrored" && mirror.requests.map(\.path) == ["/c"])
    }

    @Test func twoSpellingsOfOnePathAreOneName() async throws {
        let server = try LoopbackServer { .text($0.path) }
        let items = [DownloadItem("/a", to: scratch["d/f"]), DownloadItem("/b", to: scratch["./d//f"])]
        let outcomes = try await server.client().downloading(items, options: DownloadOptions(overwrites: true)).all()
        #expect(
            try outcomes.filter { (try? $0.result.get()) != nil }.map(\.index) == [0] && scratch.text("d/f") == "/a")
    }

    @Test func oneFilesMirrorsNeverServeSeveralRequests() async throws {
        let server = try LoopbackServer(.text(status: 404))
        let mirror = try LoopbackServer(.text("one file"))
        var options = DownloadOptions()
        options.mirrors = [mirror.url("/a")]
        let results = try await server.client().download(
            [.get("/a"), .get("/b")], into: scratch.root, options: options)
        #expect(results.count == 2 && scratch.files.isEmpty && mirror.requests.isEmpty)
    }

    @Test func aSlowReplyHoldsUpNoOtherFile() async throws {
        let gate = Gate()
        let server = try LoopbackServer { request in
            request.path == "/slow" ? Reply.text("s").fault(.wait(gate), at: .head(after: 0)) : .text("q")
        }
        let items = (["slow"] + (0..<30).map(String.init)).map { DownloadItem("/" + $0, to: scratch.root + "/") }
        var order: [Int] = []
        for try await outcome in server.client().downloading(items, jobs: 2) {
            order.append(outcome.index)
            if order.count == 30 { gate.open() }
        }
        #expect(order.last == 0 && scratch.files.count == 31)
    }

    @Test func anEndlessListIsReadOnlyALittleAhead() async throws {
        let server = try LoopbackServer { $0.index < 10 ? .text("x") : Reply.text().fault(.stall, at: .head(after: 0)) }
        let read = Locked(0)
        let root = scratch.root
        let items = EndlessItems { number in
            read.replace(with: number)
            return DownloadItem("/\(number)", to: root + "/")
        }
        #expect(try await server.client().downloading(items).prefix(10).all().count == 10)
        try await server.waitForClosedConnections()
        #expect(read.current < 1000)
    }

    @Test func cancellingAListSavesItsJournals() async throws {
        let server = try LoopbackServer { request in
            request.index < 2
                ? Reply.file(data, for: request).fault(.stall, at: .body(after: 300_000)) : .file(data, for: request)
        }
        let outcomes = server.client().downloading(items(["a", "b"]))
        let task = Task { try await outcomes.all() }
        try await waitUntil("both have bytes") {
            ["a.part", "b.part"].allSatisfy { FileStatus(path: scratch[$0])?.size == 300_000 }
        }
        task.cancel()
        #expect(await thrown { try await task.value } is CancellationError)
        #expect(try await outcomes.all().count == 2 && scratch.files == ["a", "b"] && scratch.data("b") == data)
        #expect(server.ranges.dropFirst(2).allSatisfy { $0 != nil })
    }

    @Test func onlySoManyErrorPagesAreKept() async throws {
        let server = try LoopbackServer(.data(Data(count: 60_000), status: 404))
        let results = try await server.client().download((0..<100).map { .get("/\($0)") }, into: scratch.root)
        let failures = results.compactMap { result in if case .failure(let error) = result { error.server } else { nil }
        }
        let kept = failures.reduce(0) { $0 + $1.body.count }
        #expect(failures.count == 100 && kept > 0 && kept <= 4 << 20)
    }

    // MARK: Small files

    @Test func aSmallFileIsSyncedBeforeItHasItsNameAndNeedsNoJournal() async throws {
        let changes = Locked<[DiskChange]>([])
        var options = DownloadOptions()
        options.tuning.willChangeDisk = { [scratch] change in
            #expect(scratch.files == ["a.runnel-new"])
            changes.withLock { $0.append(change) }
        }
        try scratch.write("a.runnel-new", "left by a run that was killed")
        let server = try LoopbackServer { .file(Data("small"), for: $0) }
        _ = try await server.client().downloading(items(["a"]), options: options).all()
        #expect(changes.current == [.write(0..<5), .sync, .rename])
        #expect(try scratch.files == ["a"] && scratch.text("a") == "small")
        #expect(FileStatus(path: scratch["a"])?.modified == Date(timeIntervalSince1970: 1_600_000_000))
    }

    @Test(arguments: [DiskChange.write(0..<2), .sync, .rename])
    func aSmallFileThatCannotBeSavedFailsAlone(step: DiskChange) async throws {
        let hasFailed = Locked(false)
        var options = DownloadOptions()
        options.tuning.willChangeDisk = { change in
            if change == step, !hasFailed.replace(with: true) {
                throw FileError(.unwritable, "disk", because: "it failed")
            }
        }
        let server = try LoopbackServer { .text($0.path) }
        let outcomes = try await server.client().downloading(items(["a", "b", "c"]), options: options).all()
        let saved = outcomes.compactMap { try? $0.result.get().path.lastComponent }
        #expect(outcomes.count == 3 && saved.count == 2 && scratch.files == saved.sorted())
    }

    @Test func aSmallFileThatIsCutOrIsAPageGoesTheOrdinaryWay() async throws {
        let small = data.prefix(100_000)
        let server = try LoopbackServer { request in
            if request.path == "/b.zip" { return .text("<html>", headers: [.contentType: "text/html"]) }
            return Reply.file(small, for: request).cut(after: 60_000)
        }
        let options = DownloadOptions(retry: .quick(1))
        _ = try await server.client().downloading(items(["a", "b.zip"]), jobs: 1, options: options).all()
        #expect(try scratch.files == ["a"] && scratch.data("a") == small)
        #expect(server.ranges == [nil, "bytes=60000-", nil])
    }

    @Test func aSmallFileReplacesNothingThatHasTakenItsNameMeanwhile() async throws {
        let server = try LoopbackServer { [scratch] _ in
            _ = try? scratch.write("a", "theirs")
            return .text("ours")
        }
        let outcomes = try await server.client().downloading(items(["a"])).all()
        #expect(throws: FileError.self) { try outcomes[0].result.get() }
        #expect(try scratch.files == ["a"] && scratch.text("a") == "theirs")
    }

    // MARK: Progress

    @Test func theLastReportCountsEverything() async throws {
        let server = try LoopbackServer {
            ["/large": .data(data), "/small": .text("12345")][$0.path] ?? .text(status: 404)
        }
        let latest = Locked<DownloadListProgress?>(nil)
        _ = try await server.client().downloading(items(["large", "small", "gone"])) { latest.replace(with: $0) }.all()
        let last = try #require(latest.current)
        #expect(last.endedCount == 3 && last.failedCount == 1 && last.totalCount == 3)
        #expect(last.completed == 400_005 && last.running.isEmpty)
    }

    @Test func theRateLeavesOutWhatWasOnDiskAndFallsToZeroInAStall() {
        var meter = ListMeter(totalCount: 2)
        meter.update(TransferProgress(phase: .resuming, completed: 5000, total: 10_000), of: 0)
        meter.update(TransferProgress(phase: .transferring, completed: 6000, total: 10_000), of: 0)
        let moving = meter.progress(at: .seconds(1))
        #expect(moving.completed == 6000 && moving.bytesPerSecond == 1000 && moving.timeLeft == .seconds(14))
        let stalled = meter.progress(at: .seconds(4))
        #expect(stalled.bytesPerSecond == 0 && stalled.timeLeft == nil)
    }

    // MARK: Dry runs

    @Test func aDryRunTellsEachStateAndChangesNothing() async throws {
        let server = try LoopbackServer { $0.path == "/gone" ? .text(status: 404) : .file(data, for: $0) }
        let client = server.client()
        try await client.download("/current", to: scratch["current"])
        try scratch.write("different", "x")
        try scratch.write("partial.part", data.prefix(10))
        let before = scratch.files
        let states = Locked<[Int: DownloadPreview]>([:])
        let list = items(["new/missing", "partial", "current", "different", "gone"])
        try await client.preview(list, jobs: 2, options: DownloadOptions()) { index, result in
            states.withLock { $0[index] = try? result.get() }
        }
        #expect((0..<5).map { states.current[$0]?.state } == [.missing, .partial, .current, .different, nil])
        #expect(states.current.values.allSatisfy { $0.size == 400_000 })
        #expect(
            scratch.files == before && FileStatus(path: scratch["new"]) == nil && server.bodyBytesSent == data.count)
    }
}

private struct EndlessItems: Sequence, Sendable {
    let item: @Sendable (Int) -> DownloadItem

    func makeIterator() -> some IteratorProtocol<DownloadItem> { (0...).lazy.map(item).makeIterator() }
}
