import RunnelKit
import TestSupport
import Testing

@testable import RunnelSync

struct RecordTests {
    /// What users have stored, so it is never rewritten.
    private static let version1: String = """
        {"version":1,"source":"hf://tides/model/","files":[
        {"path":"a.txt","version":"git-blob:fe4f02ad058b43f6ed467fdf65b935107529564b","size":5,"modified":1600000000.0},
        {"path":"sub/b é","version":"\\"7-1\\"","size":7,"modified":1600000000.25,"checksum":"crc32:1c291ca3"},
        {"path":"z","version":null,"size":0,"modified":1798700000.0,"checksum":"crc32:0"}
        ]}

        """

    private let copy: Copy

    init() throws { copy = try Copy() }

    private var path: String { SyncRecord.name.inFolder(copy.root) }

    @Test func version1OpensWhole() throws {
        try copy.write(SyncRecord.name, Data(Self.version1))
        let record = try #require(try SyncRecord.load(from: path))
        let item = SyncRecord.Item(
            version: "\"7-1\"", stamp: FileStamp(size: 7, modified: 1_600_000_000.25),
            fingerprint: Fingerprint(text: "crc32:1c291ca3"))
        #expect(
            record.source == "hf://tides/model/" && record.items.count == 3
                && record.items[ExactPath("sub/b é")] == item)
        try record.save(to: path)
        #expect(try SyncRecord.load(from: path)?.items == record.items)
    }

    @Test func version1StillVouchesForItsFiles() async throws {
        try copy.write(SyncRecord.name, Data(Self.version1))
        try copy.write("a.txt", Data("first"))
        #expect(try await copy.sync(Remote(.hub, ["a.txt": Data("second")])).succeeds("~a.txt"))
    }

    @Test func aLaterVersionIsLeftAlone() async throws {
        try copy.write(SyncRecord.name, Data(#"{"version":2}"#))
        #expect(
            try await copy.sync(Remote(.hub, Copy.tree)) { $0.overwrites = true }.error?.text.includes("later release")
                == true)
        #expect(try copy.shell.scratch.text("copy/.runnel-sync") == #"{"version":2}"#)
    }

    @Test func aPathThatLeadsOutIsDropped() throws {
        try copy.write(SyncRecord.name, Data(Self.version1.replacing("sub/b", with: "../b")))
        #expect(try SyncRecord.load(from: path)?.items.count == 2)
    }

    @Test func aLogCountsOnlyWhereTheRenameFollowed() throws {
        let item = SyncRecord.Item(
            version: "2", stamp: FileStamp(size: 1, modified: 1), fingerprint: Fingerprint(text: "crc32:0"))
        let lines = [("a", 7), ("b", 8)].map { SyncRecord.logLine(for: item, at: ExactPath($0), inode: $1) }
        try copy.write("log", Data(lines[1].dropLast(3) + lines[0] + lines[1]))
        var record = SyncRecord(source: "s")
        try record.apply(logAt: "log".inFolder(copy.root)) { _ in 7 }
        #expect(record.items == [ExactPath("a"): item])
    }
}
