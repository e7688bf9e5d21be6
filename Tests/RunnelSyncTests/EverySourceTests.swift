import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// What holds for each kind of source.
struct EverySourceTests {
    private let copy: Copy

    init() throws { copy = try Copy() }

    @Test(arguments: Remote.Kind.allCases)
    func aTreeArrivesAndARerunFetchesNothing(kind: Remote.Kind) async throws {
        let remote = try Remote(kind, Copy.tree.merging(["b.bin.part": Data("x"), "page.html": Data("<html>")]) { $1 })
        let outcome = try await copy.sync(remote)
        #expect(
            outcome.error == nil && outcome.changes == Set(remote.files.keys.map { "+" + $0 })
                && copy.files == remote.files)
        _ = remote.takeTransfers()
        #expect(try await copy.sync(remote).succeeds() && remote.takeTransfers().isEmpty)
        #expect(copy.shell.scratch.files.filter { $0.includes(".runnel") } == ["copy/.runnel-sync"])
    }

    @Test(arguments: Remote.Kind.allCases)
    func aDryRunPredictsTheChangesAndOnlyDeleteRemoves(kind: Remote.Kind) async throws {
        let remote = try await copy.filled(from: kind)
        remote.files = [
            "a.txt": Data("other"), "b.bin/now a folder": Data("b"), "sub": Data("now a file"), "e": Data("e"),
        ]
        let expected: Set = [
            "~a.txt", "+e", "+b.bin/now a folder", "+sub", "-b.bin", "-sub/c é+&.json", "-sub/deep/d.part",
        ]
        let dry = try await copy.sync(remote) { ($0.deletes, $0.isDryRun) = (true, true) }
        #expect(dry.error == nil && dry.changes == expected && copy.files == Copy.tree)
        let kept = try await copy.sync(remote)
        #expect(kept.changes == ["~a.txt", "+e"] && kept.failures.map(\.path) == ["b.bin/now a folder", "sub"])
        #expect(try await copy.sync(remote) { $0.deletes = true }.changes == expected.subtracting(kept.changes))
        #expect(copy.files == remote.files)
    }

    @Test(arguments: Remote.Kind.allCases)
    func localWorkIsLeftAlone(kind: Remote.Kind) async throws {
        let remote = try await copy.filled(from: kind)
        for path in ["a.txt", "b.bin", "notes"] { try copy.write(path, Data("mine!")) }
        remote.files.merge(["notes": Data("yours"), "z": Data("z")]) { $1 }
        remote.files["b.bin"] = nil
        let outcome = try await copy.sync(remote)
        #expect(
            outcome.changes == ["+z"] && outcome.conflicts == ["a.txt", "notes"] && copy.files["a.txt"] == Data("mine!")
        )
        #expect(try await copy.sync(remote) { ($0.overwrites, $0.deletes) = (true, true) }.succeeds("~a.txt", "~notes"))
        #expect(copy.files["b.bin"] == Data("mine!"))
    }

    @Test(arguments: Remote.Kind.allCases, ["a.txt", "new"])
    func workThatIsSavedDuringTheTransferIsNotLost(kind: Remote.Kind, path: String) async throws {
        let remote = try await copy.filled(from: kind)
        remote.files[path] = Data("theirs")
        remote.state.withLock { [place = path.inFolder(copy.root)] in
            $0.trouble = { _, request, reply in
                if request.method == .get { try? File(place, .replace).write(Data("mine")) }
                return reply
            }
        }
        #expect(try await copy.sync(remote).conflicts == [path] && copy.files[path] == Data("mine"))
    }

    @Test(arguments: Remote.Kind.allCases)
    func equalFilesAreAdoptedWhenTheRecordIsDamaged(kind: Remote.Kind) async throws {
        let remote = try await copy.filled(from: kind)
        try copy.write(".runnel-sync", Data(#"{"version":1,"sou"#))
        #expect(try await copy.sync(remote).succeeds() && remote.takeTransfers().isEmpty == (kind != .index))
        try copy.write("a.txt", Data("first"))
        remote.files["a.txt"] = Data("second")
        #expect(try await copy.sync(remote).succeeds("~a.txt"))
    }

    @Test(arguments: Remote.Kind.allCases)
    func aLargeFileResumesAndTheOldOneStaysUntilThen(kind: Remote.Kind) async throws {
        let remote = try await copy.filled(from: kind)
        remote.files["b.bin"] = .noise(600_000)
        remote.files["a.txt"] = nil
        remote.state.withLock { $0.trouble = { $2.fault(.cut, at: .body(after: 400_000)) } }
        let cut = try await copy.sync(remote) { $0.deletes = true }
        #expect(cut.failures.map(\.path) == ["b.bin"] && copy.files == Copy.tree)
        let ranges = Locked<[String?]>([])
        remote.state.withLock {
            $0.trouble = { _, request, reply in
                if request.method == .get { ranges.withLock { $0.append(request.headers[.range]) } }
                return reply
            }
        }
        #expect(
            try await copy.sync(remote) { $0.deletes = true }.succeeds("~b.bin", "-a.txt") && copy.files == remote.files
        )
        #expect(!ranges.current.isEmpty && !ranges.current.contains(nil))
    }

    @Test(arguments: [Remote.Kind.hub, .bucket, .checksums], ["a.txt", "b.bin"])
    func wrongBytesAreNotKept(kind: Remote.Kind, path: String) async throws {
        let remote = try Remote(kind, Copy.tree)
        let right = try #require(Copy.tree[path])
        let eTag = "\"\(try Remote.hex(right, .md5))\""
        remote.state.withLock { $0.trouble = { $0 == path ? .file(Data(right.reversed()), for: $1, eTag: eTag) : $2 } }
        let error = try await copy.sync(remote).failures.first?.error as? ChecksumError
        #expect(error?.path == path.inFolder(copy.root) && copy.files[path] == nil)
        remote.state.withLock { $0.trouble = { $2 } }
        #expect(try await copy.sync(remote).succeeds("+" + path))
    }

    @Test(arguments: Remote.Kind.allCases)
    func verifyingMendsAFileThatHasGoneBad(kind: Remote.Kind) async throws {
        let remote = try await copy.filled(from: kind)
        let path = "a.txt".inFolder(copy.root)
        let written = try #require(FileStatus(path: path)).modified
        try copy.write("a.txt", Data("worst"))
        try File(path, .read).setModified(written)
        #expect(try await copy.sync(remote).succeeds())
        #expect(
            try await copy.sync(remote) { $0.verifies = true }.succeeds("~a.txt") && remote.takeTransfers() == ["a.txt"]
        )
    }

    @Test(arguments: Remote.Kind.allCases)
    func aListingThatIsNotWholeChangesNothing(kind: Remote.Kind) async throws {
        let remote = try await copy.filled(from: kind)
        remote.files["a.txt"] = nil
        for page in [
            Reply.text(status: 500), .text("<html><title>Sign in</title></html>", headers: [.contentType: "text/html"]),
            .text(""),
        ] {
            remote.state.withLock { $0.lastPage = page }
            #expect(try await copy.sync(remote) { $0.deletes = true }.error != nil)
        }
        remote.state.withLock { ($0.lastPage, $0.files) = (nil, [:]) }
        #expect(try await copy.sync(remote) { $0.deletes = true }.kind == .badListing && copy.files == Copy.tree)
    }

    @Test(arguments: Remote.Kind.allCases)
    func filtersChooseAndSpareFiles(kind: Remote.Kind) async throws {
        let remote = try Remote(kind, Copy.tree)
        #expect(
            try await copy.sync(remote) { $0.includes = ["d.part"] }.kind == .badListing
                && FileStatus(path: copy.root) == nil)
        #expect(
            try await copy.sync(remote) { ($0.includes, $0.excludes) = (["*.part", "?.*"], ["b*"]) }.succeeds(
                "+a.txt", "+sub/deep/d.part"))
        remote.files["sub/deep/d.part"] = nil
        #expect(try await copy.sync(remote) { ($0.excludes, $0.deletes) = (["sub/"], true) }.succeeds("+b.bin"))
    }

    @Test(
        arguments: [Remote.Kind.hub, .bucket, .checksums],
        ["../up", "/root", "bell\u{7}", ".runnel-sync", ".runnel-sync-parts/log"])
    func aPathThatIsNotSafeStopsTheRun(kind: Remote.Kind, path: String) async throws {
        let remote = try Remote(kind, ["a": Data("a"), path: Data("x")])
        #expect(try await copy.sync(remote).kind == .badListing && remote.takeTransfers().isEmpty)
        #expect(try await copy.sync(remote) { $0.includes = ["a"] }.succeeds("+a"))
    }

    @Test(arguments: Remote.Kind.allCases)
    func nothingIsWrittenThroughALinkThatLeadsOut(kind: Remote.Kind) async throws {
        try await copy.shell.run(
            script: "mkdir copy out && echo mine >out/a && ln -s ../out copy/sub && ln -s ../out/a copy/a.txt")
        let remote = try Remote(kind, Copy.tree)
        #expect(try await copy.sync(remote).conflicts == ["a.txt"])
        #expect(try await copy.sync(remote) { $0.overwrites = true }.failures.count == 2)
        #expect(try await copy.shell.run(script: "ls -A out; cat out/a copy/a.txt").prints("a\nmine\nfirst"))
    }

    @Test func deletingSparesAWantedFileUnderAnotherName() async throws {
        let remote = try Remote(.checksums, ["old/a": Data("a")])
        try await copy.sync(remote)
        try await copy.shell.run(script: "cd copy && mv old new && ln -s new old")
        remote.files = ["new/a": Data("a")]
        #expect(try await copy.sync(remote) { $0.deletes = true }.succeeds() && copy.files["new/a"] == Data("a"))
    }

    @Test(arguments: [true, false])
    func aFolderWithLocalWorkCannotBecomeAFileAndStopsOtherDeletions(isDryRun: Bool) async throws {
        let remote = try await copy.filled(from: .bucket)
        try copy.write("sub/mine", Data())
        remote.files = ["sub": Data("a file"), "a.txt": Data("first")]
        let outcome = try await copy.sync(remote) { ($0.deletes, $0.isDryRun) = (true, isDryRun) }
        #expect(
            outcome.failures.map(\.path) == ["sub"] && !outcome.changes.contains("-b.bin")
                && copy.files["sub/mine"] != nil)
        remote.files["sub/a"] = Data()
        #expect(try await copy.sync(remote).kind == .badListing)
    }

    @Test func aFolderHasOneSourceAndOneRunAtATime() async throws {
        let first = try await copy.filled(from: .hub)
        let other = try Remote(.bucket, ["e": Data("e")])
        #expect(try await copy.sync(other).kind == .otherSource)
        let lock = try File.locked(".runnel-sync.runnel-lock".inFolder(copy.root))
        #expect((try await copy.sync(first).error as? FileError)?.kind == .locked)
        lock.removeAndUnlock()
        #expect(try await copy.sync(other) { ($0.overwrites, $0.deletes) = (true, true) }.succeeds("+e"))
    }

    @Test func anAppsOwnSourceKeepsTwoSpellingsOfANameApart() async throws {
        struct Own: SyncSource {
            let name: String = "own"
            let url: String

            func list(_ scope: SyncScope, by client: Client) -> SyncListing {
                SyncListing(entries: ["\u{E9}", "e\u{301}"].map { SyncEntry(path: $0, size: 1, version: "1") }) {
                    .get(url + "\($0.path.utf8.count)")
                }
            }
        }
        let server = try LoopbackServer { .text(String($0.path.dropFirst())) }
        for _ in 0..<2 { #expect(await copy.sync(Own(url: server.url("/"))).error == nil) }
        #expect(
            try await copy.shell.run(script: "cat copy/* | fold -w 1 | sort").prints("2\n3\n")
                && server.requests.count == 2)
    }
}
