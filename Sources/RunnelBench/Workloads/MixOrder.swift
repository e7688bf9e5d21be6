/// Which request of a mix each operation sends. Each round has the exact proportions, and spreads each request evenly.
struct MixOrder: Sendable {
    /// The length of a round whose weights are not small whole numbers.
    private static let fineLength: Double = 1e9

    /// Each request has the places in a round from the end of the one before up to its own.
    private let ends: [Int]
    /// How many places each operation moves on. It has no factor in common with the round's length, so it visits all.
    private let step: Int

    /// No weight is negative, and some are positive.
    init(weights: [Double]) {
        let greatest = weights.max() ?? 1
        let total = weights.reduce(0) { $0 + $1 / greatest }
        let isWhole = total * greatest <= Self.fineLength && weights.allSatisfy { $0 == $0.rounded() }
        let shares = weights.map { Int(isWhole ? $0 : ($0 / greatest / total * Self.fineLength).rounded(.up)) }
        let divisor = max(1, shares.reduce(0, Self.greatestCommonDivisor))
        var length = 0
        ends = shares.map { share in
            length += share / divisor
            return length
        }
        // Steps of the golden ratio cluster least. Equal weights keep their order.
        var step = length <= weights.count ? 1 : Int(Double(length) * 0.618_033_988_749_895)
        while Self.greatestCommonDivisor(step, length) != 1 { step += 1 }
        self.step = step
    }

    func index(ofOperation number: Int) -> Int {
        guard let length = ends.last, ends.count > 1 else { return 0 }
        let place = number % length * step % length
        var range = ends.indices
        while range.count > 1 {
            let middle = (range.lowerBound + range.upperBound) / 2
            range = place < ends[middle - 1] ? range.lowerBound..<middle : middle..<range.upperBound
        }
        return range.lowerBound
    }

    private static func greatestCommonDivisor(_ first: Int, _ second: Int) -> Int {
        second == 0 ? first : greatestCommonDivisor(second, first % second)
    }
}
