import RunnelCore

/// The contents of `NAME.part.json`: which bytes of which file are safely in `NAME.part`.
struct Journal: StoredRecord, Equatable, Sendable {
    /// A run of bytes, with the CRC-32 that shows later whether they are still what was written.
    struct Span: Codable, Equatable, Sendable {
        let start: Int64
        var end: Int64
        var crc32: UInt32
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

    init(_ provenance: Provenance, ranges: [Span] = [], failedChecksum: String? = nil) {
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
        ranges.count <= Self.spanLimit && file.size ?? 0 >= 0
            && ranges.allSatisfy { 0 <= $0.start && $0.start <= $0.end && $0.end <= file.size ?? .max }
    }
}
