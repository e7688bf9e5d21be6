import RunnelCore

/// The fingerprints of the latest messages, by which a replay is known.
struct Fingerprints: Equatable, Sendable {
    /// Old ones are dropped this many at a time, since that moves all the others.
    private static let slack: Int = 64

    private var stored: [UInt64] = []
    private var count: Int = 0

    /// Oldest first.
    var values: ArraySlice<UInt64> { stored.suffix(count) }

    /// FNV-1a of 64 bits. Fingerprints are stored, so this must never change. The separator is a byte that UTF-8 lacks.
    static func make(position: String, type: String, data: UnsafeRawBufferPointer) -> UInt64 {
        var hash: UInt64 = 0xCBF2_9CE4_8422_2325
        func add(_ byte: UInt8) { hash = (hash ^ UInt64(byte)) &* 0x100_0000_01B3 }
        for byte in position.utf8 { add(byte) }
        add(0xFF)
        for byte in type.utf8 { add(byte) }
        add(0xFF)
        for byte in data { add(byte) }
        return hash
    }

    mutating func append(_ fingerprint: UInt64, keeping limit: Int) {
        stored.append(fingerprint)
        count = min(count + 1, limit)
        if stored.count > count + Self.slack { stored.removeFirst(stored.count - count) }
    }
}

/// They are stored as Base64, oldest first, each in big-endian order.
extension Fingerprints: Codable {
    init(from decoder: any Decoder) throws {
        guard let data = Data(base64Encoded: try String(from: decoder)), data.count.isMultiple(of: 8) else {
            throw DecodingError.dataCorrupted(.init(codingPath: decoder.codingPath, debugDescription: "Not Base64."))
        }
        stored = data.withUnsafeBytes { bytes in
            stride(from: 0, to: bytes.count, by: 8).map {
                UInt64(bigEndian: bytes.loadUnaligned(fromByteOffset: $0, as: UInt64.self))
            }
        }
        count = stored.count
    }

    func encode(to encoder: any Encoder) throws {
        try values.map(\.bigEndian).withUnsafeBytes { Data($0) }.base64EncodedString().encode(to: encoder)
    }
}
