import RunnelDigest

/// The hidden folder in which files are downloaded. None gets its own name before it is whole and may have that.
struct Stage: Sendable {
    private static let keyLength: Int = 32

    let folder: String

    init(under root: String) { folder = (SyncRecord.name + "-parts").inFolder(root) }

    /// The files that have got their names since the record was saved.
    var log: String { "log".inFolder(folder) }

    /// It keeps the end of the name, by which a download knows a web page or a packed file.
    func location(of entry: SyncEntry) throws -> String {
        let ending = entry.path.lastComponent.utf8.suffix(16).filter(\.isUnreserved)
        return (try Self.key(of: entry) + "-" + String(utf8: ending)).inFolder(folder)
    }

    func prepare(for entries: some Sequence<SyncEntry>) throws {
        guard let status = FileStatus(linkAt: folder) else { return try File.makeFolder(folder) }
        guard status.isDirectory else { throw FileError(.unwritable, folder, because: "it is not a folder") }
        // Only a partial file has a journal, which says of which version it is.
        for entry in entries where entry.version == nil { try File.remove(location(of: entry)) }
    }

    /// Removes all but what a later run could carry on from for `entries`, and then the folder if it is empty.
    func clear(keeping entries: () -> [SyncEntry]) throws {
        guard FileStatus(linkAt: folder)?.isDirectory == true, !File.removeFolderIfEmpty(folder) else { return }
        let keys = Set(try entries().map(Self.key))
        for name in (try? FileManager.default.contentsOfDirectory(atPath: folder)) ?? []
        where !keys.contains(String(name.prefix(Self.keyLength))) {
            _ = try? File.remove(name.inFolder(folder))
        }
        File.removeFolderIfEmpty(folder)
    }

    /// Each version has its own, so the bytes of one are never taken for another's.
    private static func key(of entry: SyncEntry) throws -> String {
        Array(try Digest.hash(Data("\(entry.path)\0\(entry.version ?? "")".utf8), by: .sha256).prefix(keyLength / 2))
            .hex
    }
}
