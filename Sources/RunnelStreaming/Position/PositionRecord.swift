import RunnelCore

/// The contents of a position file.
struct PositionRecord: StoredRecord, Sendable {
    /// The first bytes of a file: few enough that a write is not torn among them.
    struct Opening: Codable, Sendable {
        let count: Int64
        let crc32: UInt32

        init(of bytes: Data) {
            count = Int64(bytes.prefix(256).count)
            crc32 = RunnelCore.crc32(of: bytes.prefix(256))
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

    static let currentVersion: Int = 2

    var version: Int = currentVersion
    var lastEventID: String
    /// Absent after an orderly end, when the output holds nothing of ours past the position.
    var output: Output?
    /// Names the run, if others may append to its output. Its ``PositionDraft`` has the same name.
    var run: String?
    /// The origin and path of the feed.
    var feed: String?

    private var previous: String?
    private var isStated: Bool?
    private var sharesPositions: Bool?
    private var delivered: Fingerprints?
    private var skipped: Fingerprints?

    init(_ place: FeedPlace) {
        lastEventID = place.position
        previous = place.previous
        isStated = place.isStated
        sharesPositions = place.sharesPositions
        delivered = place.delivered
        skipped = place.skipped
    }

    /// Version 1 has only the position.
    var place: FeedPlace {
        var place = FeedPlace(position: lastEventID)
        place.previous = previous ?? lastEventID
        place.isStated = isStated ?? false
        place.sharesPositions = sharesPositions ?? false
        place.delivered = delivered ?? Fingerprints()
        place.skipped = skipped ?? Fingerprints()
        return place
    }
}
