/// What tells whether a local file still has the contents that it was given: a listed hash, or else a CRC-32.
struct Fingerprint: Hashable, Sendable {
    private static let crcPrefix: String = "crc32:"
    private static let blobPrefix: String = "git-blob:"

    /// An algorithm, a colon and hex digits.
    let text: String

    init(text: String) { self.text = text }

    init(_ checksum: Checksum) { text = checksum.description }

    /// Blocks while it reads the file.
    init(crcOf path: String) throws {
        let file = try File(path, .read)
        guard let value = try file.checksumCancellably(of: 0..<file.status().size) else {
            throw FileError.changed(path)
        }
        text = Self.crcPrefix + String(value, radix: 16)
    }

    func matches(fileAt path: String) async throws -> Bool {
        guard !text.hasPrefix(Self.crcPrefix) else {
            return try await Blocking.runAbandoningIfCancelled { try Fingerprint(crcOf: path) } == self
        }
        guard let file = try await Blocking.run({ try ExistingFile(path: path) }) else { return false }
        let checksum =
            text.hasPrefix(Self.blobPrefix)
            ? .gitBlob(String(text.dropFirst(Self.blobPrefix.count)), size: file.status.size) : try? Checksum(text)
        guard let checksum else { return false }
        return try await file.matches(checksum)
    }
}
