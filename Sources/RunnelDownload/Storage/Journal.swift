import RunnelCore
import RunnelFiles

/// The contents of `NAME.part.json`: which bytes of which file are safely in `NAME.part`.
struct Journal: StoredRecord, Equatable, Sendable {
    /// A run of bytes, with the CRC-32 that shows later whether they are still what was written.
    struct Span: Codable, Equatable, Sendable {
        let start: Int64
        var end: Int64
        var crc32: UInt32
    }

    /// What bytes were joined by, where no validator vouched for them.
    enum Joining: String, Codable, Sendable {
        case checksum, overlap
    }

    static let currentVersion: Int = 1
    /// Far more than any download makes, and few enough to check quickly.
    private static let spanLimit: Int = 10_000

    var version: Int = currentVersion
    /// The URL without its query and credentials.
    let source: String
    var file: FileVersion
    var ranges: [Span] = []
    var joining: Joining?
    /// The checksum that the whole of these bytes has failed.
    var failedChecksum: String?

    var held: ByteRanges { ByteRanges(ranges.map { $0.start..<$0.end }) }

    /// Whether the numbers can be trusted enough to compute with.
    var isSound: Bool {
        ranges.count <= Self.spanLimit && file.size ?? 0 >= 0
            && ranges.allSatisfy { 0 <= $0.start && $0.start <= $0.end && $0.end <= file.size ?? .max }
    }

    /// Adds what `held` has beyond this journal, reading it back from `part` for its checksum.
    mutating func extend(to held: ByteRanges, reading part: File) throws {
        let known: ByteRanges = self.held
        for gap in held.ranges.flatMap(known.gaps) {
            let index: Int = ranges.firstIndex { $0.end == gap.lowerBound } ?? ranges.count
            if index == ranges.count { ranges.append(Span(start: gap.lowerBound, end: gap.lowerBound, crc32: 0)) }
            guard let value = try part.checksum(of: gap, continuing: ranges[index].crc32) else {
                throw FileError(.unwritable, part.path, because: "something else has shortened it")
            }
            (ranges[index].end, ranges[index].crc32) = (gap.upperBound, value)
        }
    }
}
