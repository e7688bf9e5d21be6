/// A small JSON file with a format version, replaced in one step.
package protocol StoredRecord: Codable {
    /// The version that this code writes.
    static var currentVersion: Int { get }
    var version: Int { get }
}

/// What was found where a record should be.
package enum Stored<Record: StoredRecord> {
    case missing
    case damaged
    case found(Record)

    package var record: Record? { if case .found(let record) = self { record } else { nil } }
}

extension StoredRecord {
    /// Throws for a record from a later release, which must be neither guessed at nor overwritten.
    package static func load(from path: String) throws -> Stored<Self> {
        guard let status = FileStatus(path: path) else { return .missing }
        guard status.isRegular else { throw FileError(.unreadable, path, because: "it is not a regular file") }
        guard status.size > 0 else { return .missing }
        guard status.size <= sizeLimit else { return .damaged }
        return try decode(File(path, .read).readAll(limit: sizeLimit), from: path)
    }

    /// Reads the bytes that were found at `path`, as `load` does.
    package static func decode(_ stored: Data, from path: String) throws -> Stored<Self> {
        let data = Data(stored.droppingByteOrderMark)
        guard let version = try? JSONDecoder().decodeUntrusted(Header.self, from: data).version, version > 0 else {
            return .damaged
        }
        guard version <= currentVersion else {
            throw FileError.laterFormat("\(version)", at: path)
        }
        return (try? JSONDecoder().decodeUntrusted(Self.self, from: data)).map(Stored.found) ?? .damaged
    }

    package func save(to path: String, isPrivate: Bool = false) throws {
        try File.replace(path, with: jsonLine(), permissions: isPrivate ? 0o600 : 0o666)
    }

    /// Writes a record where there is none, without syncing it. A crash may leave it damaged.
    package func create(at path: String) throws { try File(path, .create).write(jsonLine()) }

    private static var sizeLimit: Int { 128 << 20 }
}

extension Encodable {
    /// The value as Runnel stores it: one line of JSON, with sorted keys.
    package func jsonLine() throws -> Data {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        return try encoder.encode(self) + [.lineFeed]
    }
}

private struct Header: Decodable {
    let version: Int
}
