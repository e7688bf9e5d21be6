/// A set of file positions, as sorted ranges that neither touch nor overlap.
struct ByteRanges: Equatable, Sendable {
    private(set) var ranges: [Range<Int64>] = []

    init(_ ranges: some Sequence<Range<Int64>> = []) {
        for range in ranges { insert(range) }
    }

    var count: Int64 { ranges.reduce(0) { $0 + $1.upperBound - $1.lowerBound } }

    /// The length of the run that starts at the file's first byte.
    var prefixLength: Int64 { ranges.first.flatMap { $0.lowerBound == 0 ? $0.upperBound : nil } ?? 0 }

    mutating func insert(_ range: Range<Int64>) {
        guard !range.isEmpty else { return }
        let first: Int = ranges.firstIndex { $0.upperBound >= range.lowerBound } ?? ranges.count
        let touched: ArraySlice<Range<Int64>> = ranges[first...].prefix { $0.lowerBound <= range.upperBound }
        let start: Int64 = min(range.lowerBound, touched.first?.lowerBound ?? .max)
        let end: Int64 = max(range.upperBound, touched.last?.upperBound ?? 0)
        ranges.replaceSubrange(touched.indices, with: [start..<end])
    }

    /// The parts of `span` that are not in the set.
    func gaps(in span: Range<Int64>) -> [Range<Int64>] {
        var gaps: [Range<Int64>] = []
        var next: Int64 = span.lowerBound
        for range in ranges where range.overlaps(span) {
            if range.lowerBound > next { gaps.append(next..<range.lowerBound) }
            next = range.upperBound
        }
        return next < span.upperBound ? gaps + [next..<span.upperBound] : gaps
    }
}
