import RunnelCore

/// The furthest bytes written to a file that are not all zero. While they are there, nothing has truncated the file.
///
/// The file's size cannot show that: the next write makes it long again, with a hole that reads as zeros.
struct TruncationMark: Sendable {
    private static let length: Int = 16

    let offset: Int64
    private let bytes: Data

    /// Returns `nil` if `chunk` has only zeros, which a hole would put back.
    init?(in chunk: Data, at chunkOffset: Int64) {
        let end = chunk.withUnsafeBytes { buffer in
            var end = buffer.count
            while end >= 8, buffer.loadUnaligned(fromByteOffset: end - 8, as: UInt64.self) == 0 { end -= 8 }
            while end > 0, buffer[end - 1] == 0 { end -= 1 }
            return end
        }
        guard end > 0 else { return nil }
        // A copy, since a slice would keep the whole chunk.
        bytes = Data(Array(chunk.prefix(end).suffix(Self.length)))
        offset = chunkOffset + Int64(end - bytes.count)
    }

    /// Finds the mark of the bytes that an earlier run has written.
    init?(in file: File, holding held: ByteRanges) throws {
        for var rest in held.ranges.reversed() {
            while !rest.isEmpty {
                try Task.checkCancellation()
                let piece = rest.last(64 << 10)
                let bytes = try file.read(upTo: piece.count, at: piece.lowerBound)
                guard bytes.count == piece.count else { return nil }
                if let mark = TruncationMark(in: bytes, at: piece.lowerBound) {
                    self = mark
                    return
                }
                rest = rest.lowerBound..<piece.lowerBound
            }
        }
        return nil
    }

    func check(in file: File) throws {
        guard try file.holds(bytes, at: offset) else { throw FileError.changedByOthers(file.path) }
    }
}

extension FileError {
    static func changedByOthers(_ path: String) -> FileError {
        FileError(.unwritable, path, because: "something else has shortened, replaced or removed it")
    }
}
