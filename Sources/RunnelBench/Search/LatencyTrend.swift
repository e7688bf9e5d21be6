import RunnelCore

/// The latencies of the operations that were due in each third of a run.
struct LatencyTrend: Sendable {
    /// In seconds.
    private struct Sample {
        var count: Double = 0
        var sum: Double = 0
        var squares: Double = 0

        var mean: Double { sum / count }
        /// The square of the mean's standard error.
        var doubt: Double { count > 1 ? max(0, squares - sum * mean) / (count - 1) / count : 0 }
    }

    /// A load that is this much above the capacity makes each second's operations wait this share of a second longer.
    private static let leastOverload: Double = 0.015

    private var thirds: [Sample] = Array(repeating: Sample(), count: 3)

    mutating func add(_ latency: Duration, dueAt due: Duration, in period: Period) {
        guard period.start <= due, due < period.end else { return }
        let (index, seconds) = (min(2, Int((due - period.start) / (period.end - period.start) * 3)), latency.inSeconds)
        add(Sample(count: 1, sum: seconds, squares: seconds * seconds), toThird: index)
    }

    mutating func add(_ other: LatencyTrend) {
        for (index, sample) in other.thirds.enumerated() { add(sample, toThird: index) }
    }

    /// Whether they rise from each third to the next, and by more than their spread explains.
    ///
    /// One stall, or a server that fills up at the start and then keeps pace, raises them only once.
    func keepsRising(over length: Duration) -> Bool {
        guard thirds.allSatisfy({ $0.count > 0 }) else { return false }
        let (first, middle, last) = (thirds[0], thirds[1], thirds[2])
        let leastRise = Self.leastOverload * length.inSeconds / 3
        return min(middle.mean - first.mean, last.mean - middle.mean) > leastRise
            && last.mean - first.mean > 3 * (first.doubt + last.doubt).squareRoot()
    }

    private mutating func add(_ sample: Sample, toThird index: Int) {
        thirds[index].count += sample.count
        thirds[index].sum += sample.sum
        thirds[index].squares += sample.squares
    }
}
