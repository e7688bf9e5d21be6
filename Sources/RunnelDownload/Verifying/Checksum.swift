import RunnelCore
import RunnelDigest

/// What a file must hash to.
public struct Checksum: Hashable, Sendable, CustomStringConvertible {
    let algorithm: Digest.Algorithm
    /// The digest, in lower case.
    public let hex: String
    /// For the ID of a Git blob, whose hash starts with this size.
    private(set) var blobSize: Int64?

    /// A SHA-256 digest in hex. Like the others, one that is malformed is refused when the download starts.
    public static func sha256(_ hex: String) -> Checksum { Checksum(.sha256, hex: hex) }
    /// A SHA-512 digest in hex.
    public static func sha512(_ hex: String) -> Checksum { Checksum(.sha512, hex: hex) }
    /// A SHA-1 digest in hex.
    public static func sha1(_ hex: String) -> Checksum { Checksum(.sha1, hex: hex) }
    /// An MD5 digest in hex.
    public static func md5(_ hex: String) -> Checksum { Checksum(.md5, hex: hex) }
    /// A 512-bit BLAKE2b digest in hex, as `b2sum` prints it. Apple platforms cannot compute it.
    public static func blake2b(_ hex: String) -> Checksum { Checksum(.blake2b, hex: hex) }

    /// Git's SHA-1 object ID of a file of `size` bytes.
    public static func gitBlob(_ hex: String, size: Int64) -> Checksum {
        var checksum = Checksum(.sha1, hex: hex)
        checksum.blobSize = size
        return checksum
    }

    /// Reads `sha256:HEX` or `sha-256=HEX`, in any letter case. Bare hex is told by its length, and 128 digits are SHA-512.
    public init(_ text: String) throws {
        let parts = text.trimmed.split { $0 == ":" || $0 == "=" }.map(String.init)
        guard parts.count <= 2, let hex = parts.last, let checksum = Checksum(name: parts.dropLast().first, hex: hex)
        else {
            throw HTTPError.invalidRequest(
                "\"\(String(excerptOf: text.utf8))\" is not a checksum; write sha256:HEX, or sha512, sha1, md5 or blake2b."
            )
        }
        self = checksum
        try validate()
    }

    init(_ algorithm: Digest.Algorithm, hex: String) {
        self.algorithm = algorithm
        self.hex = hex.trimmed.lowercased()
    }

    /// Without a name, the length tells the algorithm. Returns `nil` for an algorithm that Runnel lacks.
    init?(name: String?, hex: String) {
        let algorithm =
            if let name { Digest.Algorithm(name: name) } else {
                Digest.Algorithm.allCases.first { $0.byteCount * 2 == hex.utf8.count }
            }
        guard let algorithm else { return nil }
        self.init(algorithm, hex: hex)
    }

    /// `sha256:HEX`
    public var description: String { "\(blobSize == nil ? algorithm.rawValue : "git-blob"):\(hex)" }

    /// A digest that is ready for a file's bytes.
    func makeDigest() throws -> Digest {
        let digest = try Digest(algorithm)
        if let blobSize { try digest.update(Array("blob \(blobSize)\0".utf8)) }
        return digest
    }

    /// The checksum of this kind that `digest` has found.
    func like(_ digest: Digest) throws -> Checksum {
        var other = Checksum(algorithm, hex: try digest.finish().hex)
        other.blobSize = blobSize
        return other
    }

    package var isWellFormed: Bool {
        hex.utf8.count == algorithm.byteCount * 2 && hex.utf8.allSatisfy { $0.hexValue != nil }
    }

    func validate() throws {
        guard !isWellFormed else { return }
        throw HTTPError.invalidRequest(
            "A \(algorithm.rawValue) checksum has \(algorithm.byteCount * 2) hex digits, which \"\(String(excerptOf: hex.utf8))\" has not."
        )
    }
}

extension Digest.Algorithm {
    /// Reads the names that tools print, such as "SHA-256", OpenSSL's "SHA2-256" and "BLAKE2B-512".
    init?(name: String) {
        let lowered = name.lowercased()
        let plain = lowered.dropFirst(lowered.hasPrefix("sha2-") ? 5 : 0).filter { $0 != "-" }
        guard let algorithm = Self(rawValue: plain) ?? Self(rawValue: "sha" + plain) ?? ["blake2b512": .blake2b][plain]
        else { return nil }
        self = algorithm
    }
}
