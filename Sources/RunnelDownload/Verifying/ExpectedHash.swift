import RunnelCore
import RunnelDigest

/// What a download must hash to: the caller's checksum, or else a hash that the server has offered.
struct ExpectedHash: Equatable, Sendable {
    let checksum: Checksum
    /// The header that it came in; `nil` for the caller's.
    var header: String?

    var isCallers: Bool { header == nil }
}

extension ExpectedHash {
    init?(given: Checksum?, for version: FileVersion?) {
        guard let hash = given.map({ ExpectedHash(checksum: $0) }) ?? version?.offeredHash else { return nil }
        self = hash
    }

    /// The strongest hash that a reply offers of the whole file, as it is sent.
    init?(offeredBy head: ResponseHead) {
        // These describe one message, which for a range is not the file.
        let isWhole = !head.headers.contains(.contentRange)
        guard
            let hash = Self.listed(head) ?? Self.digest(in: .reprDigest, of: head)
                ?? (isWhole ? Self.digest(in: .contentDigest, of: head) : nil)
                ?? Self.artifactory(head) ?? (isWhole ? Self.amazon(head) : nil) ?? Self.huggingFace(head)
                ?? Self.google(head)
                ?? (isWhole ? ExpectedHash(.md5, base64: head.headers[.contentMD5], in: .contentMD5) : nil)
        else { return nil }
        self = hash
    }

    /// Whether a reply without the whole body shows that one with it would have a hash, which this one does not give.
    static func isWithheld(by head: ResponseHead) -> Bool {
        let names: [HeaderName] =
            [.contentDigest] + (head.headers.contains(.contentRange) ? [.contentMD5, .amazonSHA256] : [])
        return names.contains(where: head.headers.contains) && !head.headers.contains(.reprDigest)
    }

    private static func listed(_ head: ResponseHead) -> ExpectedHash? {
        guard let checksum = try? head.headers[.listedChecksum].map(Checksum.init) else { return nil }
        return ExpectedHash(checksum: checksum, header: HeaderName.listedChecksum.description)
    }

    /// `sha-256=:BASE64:` (RFC 9530).
    private static func digest(in header: HeaderName, of head: ResponseHead) -> ExpectedHash? {
        guard let value = head.headers[header] else { return nil }
        let digests = HeaderParameters(value, separator: UInt8(ascii: ","))
        func hash(_ name: String, _ algorithm: Digest.Algorithm) -> ExpectedHash? {
            ExpectedHash(algorithm, base64: digests[name]?.pieces(between: ":").dropFirst().first, in: header)
        }
        return hash("sha-512", .sha512) ?? hash("sha-256", .sha256)
    }

    /// It describes the file before any compression on the way.
    private static func artifactory(_ head: ResponseHead) -> ExpectedHash? {
        guard let hex = head.headers[.checksumSHA256], head.headers.contentCoding.isIdentity else { return nil }
        return ExpectedHash(sha256: hex, in: .checksumSHA256)
    }

    /// A composite value is a hash of the parts' hashes, and ends in `-N`, which is not Base64.
    private static func amazon(_ head: ResponseHead) -> ExpectedHash? {
        guard let value = head.headers[.amazonSHA256],
            head.headers["x-amz-checksum-type"]?.lowercased() != "composite"
        else { return nil }
        return ExpectedHash(.sha256, base64: value, in: .amazonSHA256)
    }

    /// It is on the redirect. For a file that Git itself stores, it is a 40-digit object ID and no hash of the bytes.
    private static func huggingFace(_ head: ResponseHead) -> ExpectedHash? {
        let value = head.headers[.linkedETag] ?? head.metrics.redirectHeaders.compactMap { $0[.linkedETag] }.last
        guard let value, head.headers.contentCoding.isIdentity else { return nil }
        return ExpectedHash(sha256: value.filter { $0 != "\"" }, in: .linkedETag)
    }

    /// `x-goog-hash: crc32c=BASE64, md5=BASE64` describes the stored bytes, which Cloud Storage may decompress.
    private static func google(_ head: ResponseHead) -> ExpectedHash? {
        guard let value = head.headers[.googleHash] else { return nil }
        let stored = head.headers.list("x-goog-stored-content-encoding").filter { $0 != "identity" }
        guard stored == head.headers.contentCoding.names else { return nil }
        return ExpectedHash(.md5, base64: HeaderParameters(value, separator: UInt8(ascii: ","))["md5"], in: .googleHash)
    }

    private init?(_ algorithm: Digest.Algorithm, base64: String?, in header: HeaderName) {
        guard let bytes = base64.flatMap({ Data(base64Encoded: $0) }), bytes.count == algorithm.byteCount else {
            return nil
        }
        self.init(checksum: Checksum(algorithm, hex: Array(bytes).hex), header: header.description)
    }

    private init?(sha256 hex: String, in header: HeaderName) {
        self.init(checksum: .sha256(hex), header: header.description)
        guard checksum.isWellFormed else { return nil }
    }
}

extension HeaderName {
    /// A middleware puts it on a reply, if only that shows whether a listing's value is a hash of the file.
    package static let listedChecksum: HeaderName = "Runnel-Listed-Checksum"
    fileprivate static let reprDigest: HeaderName = "Repr-Digest"
    fileprivate static let contentDigest: HeaderName = "Content-Digest"
    fileprivate static let contentMD5: HeaderName = "Content-MD5"
    fileprivate static let checksumSHA256: HeaderName = "X-Checksum-Sha256"
    fileprivate static let amazonSHA256: HeaderName = "x-amz-checksum-sha256"
    fileprivate static let linkedETag: HeaderName = "X-Linked-Etag"
    fileprivate static let googleHash: HeaderName = "x-goog-hash"
}
