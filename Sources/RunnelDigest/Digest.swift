import RunnelCore

#if os(Linux)
import CCrypto
#else
import CryptoKit
#endif

/// A hash that is fed in pieces, through libcrypto or CryptoKit.
package final class Digest {
    package enum Algorithm: String, CaseIterable, Sendable {
        case md5, sha1, sha256, sha512, blake2b

        package var byteCount: Int {
            switch self {
            case .md5: 16
            case .sha1: 20
            case .sha256: 32
            case .sha512, .blake2b: 64
            }
        }
    }

    package static func hash(_ data: Data, by algorithm: Algorithm) throws -> [UInt8] {
        let digest = try Digest(algorithm)
        try digest.update(data)
        return try digest.finish()
    }

    /// HMAC-SHA-256 (RFC 2104).
    package static func authenticate(_ text: String, key: [UInt8]) throws -> [UInt8] {
        let blockSize = 64
        let short = key.count > blockSize ? try hash(Data(key), by: .sha256) : key
        let block = short + repeatElement(0, count: blockSize - short.count)
        let inner = try hash(Data(block.map { $0 ^ 0x36 } + text.utf8), by: .sha256)
        return try hash(Data(block.map { $0 ^ 0x5C } + inner), by: .sha256)
    }

    #if os(Linux)
    private let algorithm: Algorithm
    private let context: OpaquePointer? = EVP_MD_CTX_new()

    package init(_ algorithm: Algorithm) throws {
        self.algorithm = algorithm
        let type: OpaquePointer? =
            switch algorithm {
            case .md5: EVP_md5()
            case .sha1: EVP_sha1()
            case .sha256: EVP_sha256()
            case .sha512: EVP_sha512()
            case .blake2b: EVP_blake2b512()
            }
        try check(context == nil ? 0 : EVP_DigestInit_ex(context, type, nil))
    }

    deinit { EVP_MD_CTX_free(context) }

    package func update(_ data: some ContiguousBytes) throws {
        try check(data.withUnsafeBytes { EVP_DigestUpdate(context, $0.baseAddress, $0.count) })
    }

    package func finish() throws -> [UInt8] {
        var bytes: [UInt8] = Array(repeating: 0, count: Int(EVP_MAX_MD_SIZE))
        try check(EVP_DigestFinal_ex(context, &bytes, nil))
        return Array(bytes.prefix(algorithm.byteCount))
    }

    /// A system in FIPS mode refuses MD5, for one.
    private func check(_ status: Int32) throws {
        if status != 1 { throw HTTPError.unsupported("This system's libcrypto cannot compute \(algorithm.rawValue).") }
    }
    #else
    private var function: any HashFunction

    package init(_ algorithm: Algorithm) throws {
        switch algorithm {
        case .md5: function = Insecure.MD5()
        case .sha1: function = Insecure.SHA1()
        case .sha256: function = SHA256()
        case .sha512: function = SHA512()
        case .blake2b: throw HTTPError.unsupported("CryptoKit cannot compute blake2b.")
        }
    }

    package func update(_ data: some ContiguousBytes) throws {
        data.withUnsafeBytes { function.update(bufferPointer: $0) }
    }

    package func finish() throws -> [UInt8] { function.finalize().withUnsafeBytes { Array($0) } }
    #endif
}

extension [UInt8] {
    /// The bytes as lowercase hex digits.
    package var hex: String {
        let digits = Array("0123456789abcdef".utf8)
        return String(utf8: (0..<count * 2).map { digits[Int(self[$0 / 2] >> ($0 % 2 == 0 ? 4 : 0) & 15)] })
    }
}
