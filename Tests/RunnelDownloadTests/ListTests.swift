import Glibc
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

    // MARK: Names and origins

    @Test(arguments: [100, 300_000], [false, true])
    func filesMayBeNamedLikeEachOthersWorkingFiles(size: Int, isReversed: Bool) async throws {
        let names = ["x", "x.part", "x.part.json", "x.part.json.runnel-new", "x.runnel-new"]
        @Sendable func bytes(_ name: String) -> Data { .noise(size, seed: name.count) }
        let server = try LoopbackServer { .file(bytes($0.path.lastComponent), for: $0) }
        let list = items(isReversed ? names.reversed() : names)
        for fetched in [5, 0, 1] {
            if fetched == 1 { try File.remove(scratch["x"]) }
            let files = try await server.client().downloading(list).all().map { try $0.result.get() }
            #expect(files.count { !$0.wasCurrent } == fetched)
            #expect(try scratch.files == names && names.allSatisfy { try scratch.data($0) == bytes($0) })
        }
    }

    @Test func aFileWaitsForAWorkingFileOfItsName() async throws {
        let gate = Gate()
        let server = try LoopbackServer { [scratch] request in
            guard request.path == "/named" else {
                return Reply.file(data, for: request).fault(.wait(gate), at: .body(after: 300_000))
            }
            for _ in 0..<3000 where FileStatus(path: scratch["x.part"]) == nil { usleep(10_000) }
            defer { gate.open() }
            return .text("mine", headers: [.contentDisposition: "attachment; filename=x.part"])
        }
        let outcomes = try await server.client().download([.get("/x"), .get("/named")], into: scratch.root)
        #expect(
            try outcomes.map { try $0.get().size } == [400_000, 4] && scratch.data("x") == data
                && scratch.text("x.part") == "mine")
    }

    @Test func aFileDoesNotWaitForItself() async throws {
        let server = try LoopbackServer(.text("a", headers: [.contentDisposition: "attachment; filename=x.part"]))
        for wasCurrent in [false, true] {
            #expect(
                try await server.client().download([.get("/x")], into: scratch.root).first?.get().wasCurrent
                    == wasCurrent)
        }
    }

    @Test func aSmallFileClearsAwayAKilledRunsEmptyFiles() async throws {
        for name in ["a.part", "a.part.json"] { try scratch.write(name, "") }
        let server = try LoopbackServer(.text("a"))
        _ = try await server.client().downloading(items(["a"])).all()
        #expect(scratch.files == ["a"] && server.requests.count == 1)
    }

    @Test func aDeadOriginsOtherEntriesGetOneTryUntilOneConnects() async throws {
        let refusal = HTTPError.transport(TransportFailure(.cannotConnect, "Refused.", mayHaveBeenSent: false))
        let stub = StubTransport { request in
            guard request.target.path.hasPrefix("/up") else { throw refusal }
            return Response(headers: [.contentLength: "1"], body: Data("x"))
        }
        let urls = ["a.test/1", "a.test/2", "b.test/3", "a.test/up", "a.test/4", "a.test/5"].map {
            Request.get("http://" + $0)
        }
        try scratch.write("2", "a file to ask about")
        _ = try await stub.client().download(
            urls, into: scratch.root, jobs: 1, options: DownloadOptions(retry: .quick(2)))
        #expect(
            stub.requests.map(\.target.path.lastComponent) == [
                "1", "1", "1", "2", "3", "3", "3", "up", "4", "4", "4", "5",
            ])
    }

    @Test func anEntrysHeadersGoOnlyToItsOwnOrigin() async throws {
        let elsewhere = try LoopbackServer(.text("b"))
        let server = try LoopbackServer { $0.path == "/b" ? .redirect(to: elsewhere.url("/b")) : .text("a") }
        var list = try DownloadList(folder: scratch.root)
        let text = "\(server.url("/a"))\n# next\n\(server.url("/b"))\n  header=X-Key: a=b: c\n"
        try list.add(inputFile: Data(text), name: "urls")
        try list.apply(.get(server.url("/"), headers: ["X-Key": "shared"]), hasCredentials: true)
        let outcomes = try await server.client().downloading(list, jobs: 1).all()
        #expect(
            outcomes.compactMap(\.item.place).sorted() == ["line 1 of urls", "line 3 of urls"]
                && scratch.files == ["a", "b"])
        #expect((server.requests + elsewhere.requests).map { $0.headers["X-Key"] } == ["shared", "a=b: c", nil])
    }

    @Test func aManifestIsFetchedAndMayHaveSeveralSignedBlocks() async throws {
        let blocks = try ["a", "b"].map { name in
            "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n\(try Data("/pub/" + name).checksum.hex)  \(name)\n"
                + "-----BEGIN PGP SIGNATURE-----\n\nAbCd\n=EfGh\n-----END PGP SIGNATURE-----\n"
        }
        let server = try LoopbackServer { .text($0.path == "/pub/SUMS" ? blocks.joined() : $0.path) }
        var list = try DownloadList(folder: scratch.root)
        try await list.add(manifestAt: .get("/pub/SUMS"), by: server.client())
        #expect(try await server.client().downloading(list).all().count == 2 && scratch.files == ["a", "b"])
    }
}

private struct EndlessItems: Sequence, Sendable {
    let item: @Sendable (Int) -> DownloadItem

    func makeIterator() -> some IteratorProtocol<DownloadItem> { (0...).lazy.map(item).makeIterator() }
}
