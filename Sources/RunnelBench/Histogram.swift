import RunnelCore

/// Times in constant memory: each doubling has 64 buckets, so a percentile is within 1% of the true value.
public struct Histogram: Sendable {
    private static let bucketBits: Int = 6

    /// How many times have been recorded.
    public private(set) var count: Int = 0
    /// The longest time, exactly.
    public private(set) var max: Duration = .zero

    private var counts: [Int] = Array(repeating: 0, count: 64 << bucketBits)

    /// Makes an empty histogram.
    package init() {}

    /// Records `time`, `repeats` times over.
    package mutating func record(_ time: Duration, repeats: Int = 1) {
        guard repeats > 0 else { return }
        let (seconds, attoseconds): (Int64, Int64) = time.clamped.components
        let nanoseconds: Int64 = seconds * 1_000_000_000 + attoseconds / 1_000_000_000
        let shift: Int = Swift.max(0, 63 - nanoseconds.leadingZeroBitCount - Self.bucketBits)
        counts[shift << Self.bucketBits + Int(nanoseconds >> shift)] += repeats
        count += repeats
        max = Swift.max(max, time.clamped)
    }

    /// The time that `percent` of the records do not exceed; zero if there are none.
    public func percentile(_ percent: Double) -> Duration {
        guard percent < 100 else { return max }
        var remaining: Int = Swift.max(1, Int((Double(count) * Swift.max(0, percent) / 100).rounded(.up)))
        for (index, count) in counts.enumerated() {
            remaining -= count
            if remaining <= 0 { return Swift.min(Self.middle(of: index), max) }
        }
        return max
    }

    /// The records in up to `limit` bands of equal ratio, each with the time that it starts at.
    package func bands(limit: Int) -> [(start: Duration, count: Int)] {
        guard let first = counts.firstIndex(where: { $0 > 0 }), let last = counts.lastIndex(where: { $0 > 0 }) else {
            return []
        }
        let width: Int = (last - first) / limit + 1
        return stride(from: first, through: last, by: width).map {
            (Self.middle(of: $0), counts[$0...Swift.min($0 + width - 1, last)].reduce(0, +))
        }
    }

    private static func middle(of index: Int) -> Duration {
        let shift: Int = Swift.max(0, index >> bucketBits - 1)
        return .nanoseconds(Int64(index - shift << bucketBits) << shift + (1 << shift) / 2)
    }
}
