import RunnelCore

/// A list of checksums by file name.
///
/// It reads what `sha256sum` and its BSD kin, `b2sum`, OpenSSL, `gpg --print-md` and Windows' `certutil` print, and the
/// `SHA256:` section of a Debian `Release` file. A hash without a name stands for any file.
public struct ChecksumList: Sendable {
    /// The strongest of the checksums that were given for one name.
    private struct Choice {
        private var strongest: Checksum?
        private var isContested: Bool = false

        var checksum: Checksum? { isContested ? nil : strongest }

        mutating func add(_ other: Checksum) {
            if other.algorithm == strongest?.algorithm {
                isContested = isContested || other != strongest
            } else if other.algorithm.byteCount > strongest?.algorithm.byteCount ?? 0 {
                strongest = other
                isContested = false
            }
        }
    }

    private var byPath: [String: Choice] = [:]
    /// The entries that have folders, by their last component.
    private var byName: [String: Choice] = [:]
    private var nameless: Choice = Choice()

    /// Reads a list in UTF-8 or UTF-16.
    ///
    /// - Parameters:
    ///   - data: The list's bytes.
    ///   - name: What an error calls the list. With `B2SUMS` or `*.b2`, its hashes are BLAKE2b and not SHA-512.
    /// - Throws: `FileError`, with the number of a line that makes no sense.
    public init(data: Data, name: String = "the checksum list") throws {
        var reader = try ChecksumReader(data, name: name)
        while let entry = try reader.next() {
            guard let checksum = entry.checksum else { continue }
            let components = entry.path?.pieces(between: "/").filter { !$0.isEmpty && $0 != "." } ?? []
            guard let last = components.last else {
                nameless.add(checksum)
                continue
            }
            byPath[components.joined(separator: "/"), default: Choice()].add(checksum)
            if components.count > 1 { byName[last, default: Choice()].add(checksum) }
        }
    }

    /// Reads the list in a file.
    public init(path: String) throws {
        try self.init(data: TextFile.contents(of: File(path, .read)), name: path)
    }

    /// The strongest checksum for a file. An entry with folders in its path counts if nothing fits better and it is
    /// the only one of that name.
    public subscript(path: String) -> Checksum? {
        guard !byPath.isEmpty else { return nameless.checksum }
        return (listedEnding(of: path).flatMap { byPath[$0] } ?? byName[path.lastComponent])?.checksum
    }

    /// The longest ending of `path` that has an entry.
    func listedEnding(of path: String) -> String? {
        sequence(first: path) { $0.cut(at: "/").after }.first { byPath[$0] != nil }
    }
}

extension ChecksumList {
    /// Fetches a list.
    public init(_ request: Request, by client: some HTTPClient) async throws {
        try await self.init(data: client.send(Endpoint<Data>(request)), name: request.target.description)
    }
}
