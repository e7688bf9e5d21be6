import RunnelCore

/// Reads a checksum list as the files to download, each under its listed path.
struct ManifestReader: ItemReader {
    private let base: Target
    private let layout: DownloadList.Layout
    private var entries: ChecksumReader
    /// A list may name a file once for each of several algorithms. These are the lines of all but the strongest.
    private var weakerLines: Set<Int> = []
    private let checksPaths: Bool

    /// `base` is the URL of the folder that the paths start from.
    init(_ data: Data, name: String, base: Target, layout: DownloadList.Layout, checksPaths: Bool = true) throws {
        self.checksPaths = checksPaths
        self.base = base
        self.layout = layout
        entries = try ChecksumReader(data, name: name)
        weakerLines = try findWeakerLines()
    }

    mutating func next() throws -> DownloadItem? {
        guard let (entry, checksum) = try nextEntry() else { return nil }
        let path = try path(of: entry)
        var request = Request(base)
        request.target.path += PercentEncoding.encode(path: path)
        let saved = try layout.cutFolders == 0 ? path : self.path(of: entry, cutFolders: layout.cutFolders)
        var item = DownloadItem(request, to: .file(saved.inFolder(layout.folder)), checksum: checksum)
        item.place = "line \(entry.line) of \(entries.name)"
        return item
    }

    fileprivate mutating func nextEntry() throws -> (ChecksumReader.Entry, Checksum)? {
        while let entry = try entries.next() {
            guard !weakerLines.contains(entry.line) else { continue }
            guard let checksum = entry.checksum else { throw fault("has a hash that Runnel cannot compute", in: entry) }
            return (entry, checksum)
        }
        return nil
    }

    private func findWeakerLines() throws -> Set<Int> {
        var strongest: [[UInt8]: (line: Int, strength: Int, hashes: (algorithm: Int, value: Int))] = [:]
        var weaker: Set<Int> = []
        var reader = entries
        while let entry = try reader.next() {
            let key = Array(try path(of: entry).utf8)
            let strength = entry.checksum?.algorithm.byteCount ?? 0
            let hashes = (algorithm: (entry.checksum?.algorithm).hashValue, value: entry.checksum.hashValue)
            let earlier = strongest[key]
            if let earlier, earlier.hashes.algorithm == hashes.algorithm, earlier.hashes.value != hashes.value {
                throw fault("gives another checksum than line \(earlier.line) to the same file", in: entry)
            }
            if let earlier { weaker.insert(strength > earlier.strength ? earlier.line : entry.line) }
            if strength > earlier?.strength ?? -1 { strongest[key] = (entry.line, strength, hashes) }
        }
        guard !strongest.isEmpty else { throw FileError(.unreadable, entries.name, because: "it lists no file") }
        return weaker
    }

    fileprivate func path(of entry: ChecksumReader.Entry, cutFolders: Int = 0) throws -> String {
        guard let path = entry.path else { throw fault("has a hash, but no file name", in: entry) }
        do {
            return try TreePath.checked(path, cutFolders: cutFolders, subject: "Line \(entry.line) of \(entries.name)")
        } catch  where !checksPaths {
            return path
        }
    }

    private func fault(_ text: String, in entry: ChecksumReader.Entry) -> FileError {
        FileError(.unreadable, entries.name, because: "line \(entry.line) \(text)")
    }
}

extension DownloadList {
    /// Gives each file of a manifest. A path that is not safe is left for the caller to refuse.
    package static func read(manifest data: Data, at url: Target, _ visit: (String, Checksum) -> Void) throws {
        let layout = try Layout(folder: "", base: nil, keepsPaths: true, cutFolders: 0)
        var reader = try ManifestReader(data, name: url.description, base: url, layout: layout, checksPaths: false)
        while let (entry, checksum) = try reader.nextEntry() { visit(try reader.path(of: entry), checksum) }
    }
}
