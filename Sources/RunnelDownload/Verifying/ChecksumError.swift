import RunnelCore

/// A file that does not have its checksum, or that a list has none for. The file has not got its name.
public struct ChecksumError: RunnelError {
    /// The file's path.
    public let path: String
    /// What was expected; `nil` if the list lacks the file.
    public let expected: Checksum?
    /// What the bytes hash to, if they were fetched.
    public let actual: Checksum?
    /// The header that `expected` came in, if the server offered it.
    var header: String?

    /// Makes an error, as a stand-in for a ``Downloader`` does.
    public init(path: String, expected: Checksum?, actual: Checksum?) {
        self.path = path
        self.expected = expected
        self.actual = actual
    }

    /// A sentence with both digests.
    public var description: String {
        guard let expected, let actual else {
            return
                "The checksum list has no single SHA-256, SHA-512, SHA-1, MD5 or BLAKE2b entry for \(path.lastComponent)."
        }
        let origin = header.map { " as the server's \($0) says" } ?? ""
        return "The download of \(path) has the checksum \(actual), not \(expected)\(origin)."
    }

}
