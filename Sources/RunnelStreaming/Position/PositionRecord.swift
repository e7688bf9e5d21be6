import RunnelCore
import RunnelFiles

/// The contents of a position file.
struct PositionRecord: StoredRecord, Sendable {
    /// How much of the output file belongs to the position, and how to know the file again.
    struct Output: Codable, Sendable {
        private static let tailSize: Int64 = 4096

        let length: Int64
        let inode: UInt64
        /// The CRC-32 of the last bytes before `length`.
        let tail: UInt32

        init(of file: File, length: Int64) throws {
            self.length = length
            inode = try file.status().inode
            tail = try Self.tail(of: file, before: length) ?? 0
        }

        /// Whether `file` still starts with what was recorded. A rotated or different file must not be cut.
        func describes(_ file: File) throws -> Bool {
            length > 0
                ? try Self.tail(of: file, before: length) == tail : try length == 0 && file.status().inode == inode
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
