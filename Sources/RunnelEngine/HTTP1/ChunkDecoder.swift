import RunnelCore

/// Undoes HTTP/1.1's chunked coding (RFC 9112, section 7.1), from bytes in any pieces. It does no I/O.
package struct ChunkDecoder {
    package struct Broken: Error {}

    private enum Place {
        case size, afterData, trailers, end
        case data(remaining: Int64)
    }

    private static let lineLimit: Int = 4096

    private var place: Place = .size
    private var line: [UInt8] = []

    package init() {}

    /// Whether the last chunk and the trailers have passed.
    package var hasEnded: Bool { if case .end = place { true } else { false } }

    /// Takes the next piece of the body from the front of `input`; `nil` when that is used up, or at the end.
    package mutating func decode(_ input: inout Data) throws -> Data? {
        while !input.isEmpty, !hasEnded {
            if case .data(let remaining) = place {
                let piece: Data = input.prefix(Int(clamping: remaining))
                input = input.dropFirst(piece.count)
                place = remaining > piece.count ? .data(remaining: remaining - Int64(piece.count)) : .afterData
                return piece
            }
            guard let byte = input.popFirst(), line.count < Self.lineLimit else { throw Broken() }
            if byte == .lineFeed { try endLine() } else if byte != .carriageReturn { line.append(byte) }
        }
        return nil
    }

    private mutating func endLine() throws {
        defer { line = [] }
        switch place {
        case .size:
            guard let size = Int64(String(utf8: line.prefix { $0.hexValue != nil }), radix: 16) else { throw Broken() }
            place = size > 0 ? .data(remaining: size) : .trailers
        case .afterData:
            guard line.isEmpty else { throw Broken() }
            place = .size
        default:
            if line.isEmpty { place = .end }
        }
    }
}
