import RunnelCore

/// The contents of `NAME.part.json`: which bytes of which file are safely in `NAME.part`.
struct Journal: StoredRecord, Equatable, Sendable {
    /// A run of bytes, with the CRC-32 that shows later whether they are still what was written.
    struct Span: Codable, Equatable, Sendable {
        let start: Int64
        var end: Int64
        var crc32: UInt32
    }

    /// Another program's partial file, with which the download has begun.
    struct Taken: Codable, Equatable, Sendable {
        let size: Int64
        /// In seconds since 1970.
        let modified: Double
        /// Whether the download has started over, and so has put that file back under its name.
        var isGivenBack: Bool = false

        func describes(_ file: DownloadFacts.Existing) -> Bool {
            file.size == size && abs(file.modified.timeIntervalSince1970 - modified) < 1
        }
    }

    static let currentVersion: Int = 1
    /// Far more than any download makes, and few enough to check quickly.
    private static let spanLimit: Int = 10_000

    var version: Int = currentVersion
    /// The URL without its query and credentials.
    let source: String
    /// A fingerprint of the query.
    var query: String?
    var file: FileVersion
    var ranges: [Span] = []
    var joining: Provenance.Joining?
    /// The checksum that the whole of these bytes has failed.
    var failedChecksum: String?
    var taken: Taken?

    init(_ provenance: Provenance, ranges: [Span] = [], failedChecksum: String? = nil, taken: Taken? = nil) {
        self.taken = taken
        source = provenance.source
        query = provenance.query
        file = provenance.version
        joining = provenance.joining
        self.ranges = ranges
        self.failedChecksum = failedChecksum
    }

    var provenance: Provenance { Provenance(source: source, query: query, version: file, joining: joining) }
    var held: ByteRanges { ByteRanges(ranges.map { $0.start..<$0.end }) }

    /// Whether the numbers can be trusted enough to compute with.
    var isSound: Bool {
        ranges.count <= Self.spanLimit && taken?.size ?? 0 >= 0 && abs(taken?.modified ?? 0) < 1e12
            && file.size ?? 0 >= 0
            && ranges.allSatisfy { 0 <= $0.start && $0.start <= $0.end && $0.end <= file.size ?? .max }
    }

    /// Why the bytes of `file` cannot be used; `nil` if they are what this says. It blocks while it reads them.
    func staleness(of file: File, under checksum: Checksum?) throws -> String? {
        guard try ranges.allSatisfy({ try file.checksumCancellably(of: $0.start..<$0.end) == $0.crc32 }) else {
            return "The partial file is damaged."
        }
        // Only another checksum can show that the first was mistyped, and the bytes are right.
        guard let failedChecksum, checksum == nil || checksum?.description == failedChecksum else { return nil }
        return "The partial file has failed its checksum."
    }
}

extension File {
    /// The CRC-32 of `range`; `nil` if the file is shorter.
    package func checksumCancellably(of range: Range<Int64>) throws -> UInt32? {
        var value: UInt32 = 0
        let isWhole = try scan(range) { bytes in
            try Task.checkCancellation()
            value = crc32(of: bytes, continuing: value)
        }
        return isWhole ? value : nil
    }
}
