/// A set of numbers from 0 up that come roughly in order. Only those that are missing take memory, two bits each or more.
struct NumberSet {
    /// The word of 64 numbers that has the greatest.
    private var top: (index: Int, bits: UInt64) = (0, 0)
    /// The words below it that are not full.
    private var gaps: [Int: UInt64] = [:]

    private let gapLimit: Int

    /// Past `gapLimit` words with gaps, the numbers of the oldest count as present.
    init(gapLimit: Int = .max) { self.gapLimit = gapLimit }

    /// How many words are kept besides the top one.
    var gapCount: Int { gaps.count }

    func contains(_ number: Int) -> Bool {
        let index = number >> 6
        guard index <= top.index else { return false }
        return (index == top.index ? top.bits : gaps[index] ?? .max) & Self.bit(of: number) != 0
    }

    /// Returns whether it is new.
    @discardableResult
    mutating func insert(_ number: Int) -> Bool {
        guard !contains(number) else { return false }
        let index = number >> 6
        while top.index < index {
            if top.bits != .max { gaps[top.index] = top.bits }
            if gaps.count > gapLimit, let oldest = gaps.keys.min() { gaps[oldest] = nil }
            top = (top.index + 1, 0)
        }
        if index == top.index {
            top.bits |= Self.bit(of: number)
        } else {
            let bits = gaps[index, default: 0] | Self.bit(of: number)
            gaps[index] = bits == .max ? nil : bits
        }
        return true
    }

    private static func bit(of number: Int) -> UInt64 { 1 << UInt64(number & 63) }
}
