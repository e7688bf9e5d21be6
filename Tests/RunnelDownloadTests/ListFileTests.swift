import RunnelKit
import TestSupport
import Testing

/// Manifests, lists of URLs, and the paths that they give.
struct ListFileTests {
    private static let md5: String = String(repeating: "a", count: 32)
    private static let sha256: String = String(repeating: "b", count: 64)

    private func list(base: String? = nil, keepsPaths: Bool = false, cutFolders: Int = 0) throws -> DownloadList {
        try DownloadList(folder: "out", base: base, keepsPaths: keepsPaths, cutFolders: cutFolders)
    }

    private func manifest(_ text: String, cutFolders: Int = 0) throws -> DownloadList {
        var list = try list(base: "https://a.test/v1", cutFolders: cutFolders)
        try list.add(manifest: Data(text), name: "SUMS")
        return list
    }

    /// Each item as its URL and its destination.
    private func lines(_ list: DownloadList) -> [String] {
        list.map { item in
            switch item.destination {
            case .file(let path): "\(item.request.target.text) \(path)"
            case .folder(let path): "\(item.request.target.text) \(path)/"
            }
        }
    }

    // MARK: Manifests

    @Test func aManifestsNamesArePathsAndNotURLs() throws {
        let list = try manifest("\u{FEFF}\(Self.md5)  ./.hidden\r\n\r\n\(Self.md5) *sub/a b#1?%é\r\n")
        #expect(
            lines(list) == [
                "https://a.test/v1/.hidden out/.hidden", "https://a.test/v1/sub/a%20b%231%3F%25%C3%A9 out/sub/a b#1?%é",
            ])
        #expect(list.count == 2 && list.allSatisfy { $0.checksum?.description == "md5:" + Self.md5 })
    }

    @Test func aFileThatIsListedTwiceGetsItsStrongestHash() throws {
        let list = try manifest("MD5 (a) = \(Self.md5)\nSHA256 (a) = \(Self.sha256)\nMD5 (./a) = \(Self.md5)\n")
        #expect(list.map(\.checksum) == [.sha256(Self.sha256)])
    }

    @Test func cuttingFoldersChangesOnlyWhereAManifestsFilesGo() throws {
        #expect(lines(try manifest("\(Self.md5)  x/y/a", cutFolders: 1)) == ["https://a.test/v1/x/y/a out/y/a"])
    }

    @Test(arguments: ["/etc/passwd", "../a", "a/../../b", "C:/a", "a\u{1B}b", "folder/", "."])
    func aPathThatCouldLeaveTheFolderIsRefusedWithItsLine(path: String) async {
        let error = await thrown { try manifest("\(Self.md5)  fine\n\(Self.md5)  \(path)\n") }
        #expect(error?.text.includes("Line 2 of SUMS") == true)
    }

    private static let unusableManifests = [
        ("# nothing\n", "no file"), ("\(md5)  -\n", "no file name"),
        ("\(md5)  a\n\(String(repeating: "c", count: 32))  a\n", "another checksum than line 1"),
    ]

    @Test(arguments: unusableManifests)
    func aManifestThatCannotDriveADownloadSaysWhy(text: String, words: String) async {
        #expect(await thrown { try manifest(text) }?.text.includes(words) == true)
    }

    // MARK: Lists of URLs

    @Test func aria2sFormatGivesMirrorsPathsAndChecksums() throws {
        var list = try list()
        let text = """
            https://a.test/1\thttps://b.test/1
              out=sub/.one
            \tchecksum=sha-256=\(Self.sha256)
              split=5
            https://a.test/2
              dir=two
              Split=2
            https://a.test/3
              dir=/elsewhere
              out=three
              https://a.test/4?x=1
            """
        #expect(try list.add(inputFile: Data(text), name: "list") == ["split"])
        #expect(
            lines(list) == [
                "https://a.test/1 out/sub/.one", "https://a.test/2 out/two/", "https://a.test/3 /elsewhere/three",
                "https://a.test/4?x=1 out/",
            ])
        #expect(list.map(\.mirrors) == [["https://b.test/1"], [], [], []])
        #expect(list.map(\.checksum) == [.sha256(Self.sha256), nil, nil, nil])
    }

    @Test(arguments: [
        "\n  out=a", "https://a.test/1\n  out=../a", "https://a.test/1\n  checksum=sha-256=zz",
        "https://a.test/1\nrelative",
    ])
    func aBadLineIsNamed(text: String) async throws {
        var list = try list()
        #expect(
            await thrown { try list.add(inputFile: Data(text), name: "list") }?.text.includes("Line 2 of list") == true)
    }

    @Test func relativeLinesStartFromTheBaseAndShareItsToken() throws {
        var list = try list(base: "https://a.test/data?token=1")
        _ = try list.add(inputFile: Data("a/b\nc?own=2\nhttps://b.test/d\n//b.test/e"), name: "list")
        #expect(
            list.map(\.request.target.text) == [
                "https://a.test/data/a/b?token=1", "https://a.test/data/c?own=2", "https://b.test/d",
                "https://b.test/e",
            ])
    }

    @Test(arguments: [(0, "out/pub/a b/.c"), (1, "out/a b/.c"), (9, "out/.c")])
    func keptPathsAreDecodedAndCut(cutFolders: Int, path: String) throws {
        var list = try list(keepsPaths: true, cutFolders: cutFolders)
        try list.add(urls: ["https://a.test/pub/a%20b/.c?x=1"])
        #expect(lines(list) == ["https://a.test/pub/a%20b/.c?x=1 " + path])
    }

    @Test(arguments: ["/a/%2e%2e/%2E%2E/b", "/a%2F..%2F..%2Fb", "/%2Fetc/passwd", "/a%00b"])
    func aKeptPathCannotHideItsWayOutInEscapes(path: String) async throws {
        var list = try list(keepsPaths: true)
        #expect(await thrown { try list.add(urls: ["https://a.test" + path]) }?.text.includes("https://a.test") == true)
    }
}
