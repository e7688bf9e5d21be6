import RunnelCore

/// Times in constant memory: each doubling has 64 buckets, so a percentile is within 1% of the true value.
public struct Histogram: Sendable {
    private static let bucketBits: Int = 6

    /// How many times have been recorded.
    public private(set) var count: Int = 0
    /// The shortest time, exactly.
    public private(set) var min: Duration = .zero
    /// The longest time, exactly.
    public private(set) var max: Duration = .zero

    /// It reaches from the first bucket that is used to the last.
    private var counts: [Int] = []
    private var firstBucket: Int = 0
    private var totalNanoseconds: Double = 0

    init() {}

    /// A histogram as a report stores it: each bucket by a time in it.
    init(buckets: [(time: Duration, count: Int)], min: Duration, mean: Duration, max: Duration) {
        for bucket in buckets { record(bucket.time, repeats: bucket.count) }
        guard count > 0 else { return }
        self.min = min
        self.max = max
        totalNanoseconds = mean.inSeconds * 1e9 * Double(count)
    }

    /// The mean time; zero if there are none.
    public var mean: Duration { bounded(Duration(clampingSeconds: totalNanoseconds / 1e9 / Double(count))) }

    /// The time that `percent` of the records do not exceed; zero if there are none.
    public func percentile(_ percent: Double) -> Duration {
        guard percent < 100 else { return max }
        var remaining = Swift.max(1, Int((Double(count) * Swift.max(0, percent) / 100).rounded(.up)))
        for (index, count) in counts.enumerated() {
            remaining -= count
            if remaining <= 0 { return bounded(middle(ofPlace: index)) }
        }
        return max
    }

    /// Records `time`, `repeats` times over.
    mutating func record(_ time: Duration, repeats: Int = 1) {
        guard repeats > 0 else { return }
        let time = time.clamped
        let nanoseconds = time.inNanoseconds
        let shift = Swift.max(0, 63 - nanoseconds.leadingZeroBitCount - Self.bucketBits)
        add(repeats, toBucket: shift << Self.bucketBits + Int(nanoseconds >> shift))
        include(min: time, max: time, count: repeats)
        totalNanoseconds += Double(nanoseconds) * Double(repeats)
    }

    mutating func add(_ other: Histogram) {
        guard other.count > 0 else { return }
        for (index, count) in other.counts.enumerated() where count > 0 {
            add(count, toBucket: other.firstBucket + index)
        }
        include(min: other.min, max: other.max, count: other.count)
        totalNanoseconds += other.totalNanoseconds
    }

    /// The buckets that are used, each with the time in its middle.
    var buckets: [(time: Duration, count: Int)] {
        counts.enumerated().filter { $1 > 0 }.map { (middle(ofPlace: $0), $1) }
    }

    /// The records in up to `limit` bands of equal ratio, each with the time that it starts at.
    func bands(limit: Int) -> [(start: Duration, count: Int)] {
        let width = Swift.max(0, counts.count - 1) / limit + 1
        return stride(from: 0, to: counts.count, by: width).map {
            (middle(ofPlace: $0), counts[$0...].prefix(width).reduce(0, +))
        }
    }

    private mutating func add(_ amount: Int, toBucket bucket: Int) {
        if counts.isEmpty { firstBucket = bucket }
        if bucket < firstBucket {
            counts.insert(contentsOf: repeatElement(0, count: firstBucket - bucket), at: 0)
            firstBucket = bucket
        }
        let place = bucket - firstBucket
        if place >= counts.count { counts += repeatElement(0, count: place + 1 - counts.count) }
        counts[place] += amount
    }

    private mutating func include(min: Duration, max: Duration, count: Int) {
        self.min = self.count == 0 ? min : Swift.min(self.min, min)
        self.max = Swift.max(self.max, max)
        self.count += count
    }

    private func bounded(_ time: Duration) -> Duration { Swift.min(Swift.max(time, min), max) }

    private func middle(ofPlace place: Int) -> Duration {
        let bucket = firstBucket + place
        let shift = Swift.max(0, bucket >> Self.bucketBits - 1)
        return .nanoseconds(Int64(bucket - shift << Self.bucketBits) << shift + (1 << shift) / 2)
    }
}

extension Duration {
    /// Such as "1040 ms", which is easier to hold against a goal than "1 s".
    var asMilliseconds: String { "\((inSeconds * 1000).asFigure) ms" }

    /// To the microsecond.
    var inMilliseconds: Double { (inSeconds * 1e6).rounded() / 1000 }

    /// For a span that has been clamped.
    var inNanoseconds: Int64 {
        let (seconds, attoseconds) = components
        return seconds * 1_000_000_000 + attoseconds / 1_000_000_000
    }
}
