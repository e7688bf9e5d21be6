import RunnelCore
import RunnelFiles

/// The contents of a position file.
struct PositionRecord: StoredRecord, Sendable {
    /// The first bytes of a file: few enough that a write is not torn among them.
    struct Opening: Codable, Sendable {
        let count: Int64
        let crc32: UInt32

        init(of bytes: Data) {
            (count, crc32) = (Int64(bytes.prefix(256).count), RunnelCore.crc32(of: bytes.prefix(256)))
        }
    }

    /// How much of the output file belongs to the position, and how to know the file again.
    struct Output: Codable, Sendable {
        private static let tailSize: Int64 = 4096

        let length: Int64
        /// The CRC-32 of the last bytes before `length`.
        let tail: UInt32
        /// While `length` is 0, the start of the first write, which is recorded before it is made.
        let opening: Opening?

        init(of file: File, length: Int64, opening: Opening?) throws {
            self.length = length
            tail = try Self.tail(of: file, before: length) ?? 0
            self.opening = length == 0 ? opening : nil
        }

        /// Whether `file` still starts with what was recorded. A rotated or different file must not be cut.
        func describes(_ file: File) throws -> Bool {
            if length > 0 { return try Self.tail(of: file, before: length) == tail }
            guard length == 0, let opening, opening.count > 0 else { return false }
            return try file.checksum(of: 0..<opening.count) == opening.crc32
        }

        private static func tail(of file: File, before length: Int64) throws -> UInt32? {
            try file.checksum(of: max(0, length - tailSize)..<length)
        }
    }

    static let currentVersion: Int = 1

    var version: Int = currentVersion
    var lastEventID: String
    /// Absent after an orderly end, when the output holds nothing of ours past the position.
    var output: Output?
}
