import RunnelCore
import RunnelDigest

/// Hashes a file's bytes in order. The caller's checksum may be of the bytes that were sent, or of what they decode to.
struct FileHasher {
    private let expected: ExpectedHash
    private let asSent: Digest
    /// `nil` unless the decoded form may still match.
    private var decoded: (decoder: ContentCoding.Decoder, digest: Digest)?

    init(_ expected: ExpectedHash, coding: ContentCoding = ContentCoding()) throws {
        self.expected = expected
        asSent = try expected.checksum.makeDigest()
        guard expected.isCallers, !coding.isIdentity, coding.isDecodable else { return }
        decoded = try (coding.makeDecoder(), expected.checksum.makeDigest())
    }

    mutating func update(_ bytes: some ContiguousBytes) throws {
        try asSent.update(bytes)
        guard case (var decoder, let digest)? = decoded.moveOut() else { return }
        guard (try? decoder.decode(bytes.withUnsafeBytes { Data($0) }, emit: digest.update)) != nil else { return }
        decoded = (decoder, digest)
    }

    /// Returns the form that has the caller's checksum, or `nil` for the server's hash. Throws ``ChecksumError`` if none has.
    @discardableResult
    func finish(of path: String) throws -> FileForm? {
        var actual = try expected.checksum.like(asSent)
        if actual == expected.checksum { return expected.isCallers ? .asSent : nil }
        if let decoded, (try? decoded.decoder.finish()) != nil { actual = try expected.checksum.like(decoded.digest) }
        if actual == expected.checksum { return .decoded }
        var error = ChecksumError(path: path, expected: expected.checksum, actual: actual)
        error.header = expected.header
        throw error
    }
}
