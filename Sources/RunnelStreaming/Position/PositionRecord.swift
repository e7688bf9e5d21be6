import RunnelCore

/// The contents of a position file.
struct PositionRecord: StoredRecord, Sendable {
    /// How much of the output file the position accounts for, and how to know the file again.
    struct Output: Codable, Sendable {
        private static let tailSize: Int64 = 4096

        let length: Int64
        /// The CRC-32 of the last bytes before `length`.
        let tail: UInt32
        /// Whether what follows `length` is still being compared with the feed's messages.
        var isCatchingUp: Bool?
        var isMidLine: Bool?
        var hasNUL: Bool?

        init(of file: File, length: Int64) throws {
            self.length = length
            tail = try Self.tail(of: file, before: length) ?? 0
        }

        /// Whether `file` still starts with what was recorded, as any file does that was empty.
        func describes(_ file: File) throws -> Bool {
            try length == 0 || (length > 0 && Self.tail(of: file, before: length) == tail)
        }

        private static func tail(of file: File, before length: Int64) throws -> UInt32? {
            try file.checksum(of: max(0, length - tailSize)..<length)
        }
    }

    static let currentVersion: Int = 3

    var version: Int = currentVersion
    var lastEventID: String
    var output: Output?
    /// Names a run with an output, until it has ended in order. Its ``PositionDraft`` has the same name.
    var run: String?
    /// How often the position has moved in that run, which tells whether the draft is later.
    var moves: Int?

    private var feed: String?
    private var query: String?
    private var previous: String?
    private var isStated: Bool?
    private var isNumber: Bool?
    private var sharesPositions: Bool?
    private var count: Int?
    private var previousCount: Int?
    private var delivered: Fingerprints?
    private var skipped: Fingerprints?
    private var greeting: String?
    private var unhandled: [FeedPlace.SavedMessage]?

    init(_ place: FeedPlace, of identity: FeedIdentity?) {
        lastEventID = place.position
        feed = identity?.name
        query = identity?.query
        previous = place.previous
        isStated = place.isStated
        isNumber = place.isNumber
        sharesPositions = place.sharesPositions
        count = place.count
        previousCount = place.previousCount
        delivered = place.delivered
        skipped = place.skipped
        greeting = place.greeting.map { String($0, radix: 16) }
        unhandled = place.unhandled.isEmpty ? nil : place.unhandled
    }

    var identity: FeedIdentity? { feed.map { FeedIdentity(name: $0, query: query) } }

    /// Whether a run that had an output has not ended in order. Before version 3, only such a run left `output` behind.
    var hasCrashed: Bool { run != nil || hadOutputToItself }

    /// Whether it is from a crash of an earlier release, in the mode in which nothing else wrote to the output.
    var hadOutputToItself: Bool { version < 3 && run == nil && output != nil }

    /// Version 1 has only the position. Version 2 has no counts, so any of its fingerprints may be at the latest position.
    var place: FeedPlace {
        func bounded(_ count: Int) -> Int { min(max(count, 0), FeedPlace.sharingLimit) }
        var place = FeedPlace(position: lastEventID)
        place.previous = previous ?? lastEventID
        place.isStated = isStated ?? false
        place.isNumber = isNumber
        place.sharesPositions = sharesPositions ?? false
        place.delivered = delivered ?? Fingerprints()
        place.skipped = skipped ?? Fingerprints()
        place.count = bounded(count ?? min(place.delivered.values.count, place.sharesPositions ? .max : 1))
        place.previousCount = bounded(previousCount ?? 0)
        place.greeting = greeting.flatMap { UInt64($0, radix: 16) }
        place.unhandled = unhandled ?? []
        return place
    }
}
