import RunnelQuery

/// The contents of `.runnel-sync`: a folder's source, and the files that are known to be from it.
///
/// It is read in place and written in pieces, since `Codable` would need many times its size in memory.
struct SyncRecord {
    struct Item: Equatable, Sendable {
        /// `nil` if the server gave none that can be relied on.
        var version: String?
        var stamp: FileStamp
        var fingerprint: Fingerprint
    }

    static let name: String = ".runnel-sync"

    private static let currentVersion: Int = 1
    private static let sizeLimit: Int = 4 << 30

    let source: String
    var items: [ExactPath: Item] = [:]

    /// Returns `nil` if it is missing or damaged. Throws if it is from a later release, and so must be left alone.
    static func load(from path: String) throws -> SyncRecord? {
        guard FileStatus(linkAt: path)?.isRegular == true else { return nil }
        return try File(path, .read).readAll(limit: sizeLimit).droppingByteOrderMark.withUnsafeBytes { bytes in
            guard let json = JSONView(bytes), let version = json["version"].number else { return nil }
            guard version <= Double(currentVersion) else {
                throw FileError.laterFormat(String(excerptOf: json["version"].text), at: path)
            }
            guard var record = json["source"].string.map({ SyncRecord(source: $0) }) else { return nil }
            for file in json["files"].elements {
                if let (path, item) = item(in: file) { record.items[path] = item }
            }
            return record
        }
    }

    func save(to path: String) throws {
        let draft = try Draft(replacing: path)
        var text = Array(#"{"version":\#(Self.currentVersion),"source":\#(JSONNode(source).text),"files":["#.utf8)
        for (index, path) in items.keys.sorted().enumerated() {
            guard let item = items[path] else { continue }
            text += "\(index == 0 ? "" : ",")\n{\(Self.members(of: item, at: path))}".utf8
            guard text.count >= 256 << 10 else { continue }
            try draft.file.write(text)
            text.removeAll(keepingCapacity: true)
        }
        try draft.file.write(text + "\n]}\n".utf8)
        try draft.commit()
    }

    // MARK: The log

    /// Says that the file with this inode is about to get `path`. A line comes first, in case the last one was cut short.
    static func logLine(for item: Item, at path: ExactPath, inode: UInt64) -> [UInt8] {
        Array("\n{\(members(of: item, at: path)),\"inode\":\"\(inode)\"}".utf8)
    }

    /// Adds what a run has logged since the record was saved, if `inode` shows that it went on to do that.
    mutating func apply(logAt path: String, inode: (ExactPath) -> UInt64?) throws {
        for line in try File(path, .read).readAll(limit: Self.sizeLimit).lazy.split(separator: .lineFeed) {
            Data(line).withUnsafeBytes { bytes in
                guard let json = JSONView(bytes), let (path, item) = Self.item(in: json), let inode = inode(path) else {
                    return
                }
                if json["inode"].string == "\(inode)" { items[path] = item }
            }
        }
    }

    // MARK: One file

    private static func members(of item: Item, at path: ExactPath) -> String {
        let sum = item.fingerprint.text == item.version ? "" : #","checksum":\#(JSONNode(item.fingerprint.text).text)"#
        return #""path":\#(JSONNode(path.text).text),"version":\#(JSONNode(item.version).text),"#
            + #""size":\#(item.stamp.size),"modified":\#(item.stamp.modified)\#(sum)"#
    }

    /// A record may have come with the folder from anywhere, so its paths are checked like a listing's.
    private static func item(in json: JSONView) -> (ExactPath, Item)? {
        let version = json["version"].string
        guard let path = try? json["path"].string.map({ try LocalTree.checked($0, listedBy: name) }),
            let size = json["size"].number.flatMap({ Int64(exactly: $0) }), let modified = json["modified"].number,
            modified.isFinite,
            let sum = json["checksum"].string ?? version
        else { return nil }
        return (
            path,
            Item(
                version: version, stamp: FileStamp(size: size, modified: modified), fingerprint: Fingerprint(text: sum))
        )
    }
}
