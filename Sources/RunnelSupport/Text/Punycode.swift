/// Unicode in letters, digits and hyphens, as DNS labels hold it (RFC 3492).
package enum Punycode {
    private static let base: Int = 36
    private static let thresholds: ClosedRange<Int> = 1...26
    private static let digits: [UInt8] = Array("abcdefghijklmnopqrstuvwxyz0123456789".utf8)

    /// The ASCII characters of `text`, and then the steps that insert the others (section 6.3).
    /// The time grows with the square of the length, so it is for labels only.
    package static func encode(_ text: String) -> String {
        let points = text.unicodeScalars.map { Int($0.value) }
        var output = text.utf8.filter { $0 < 0x80 }
        let asciiCount = output.count
        if asciiCount > 0 { output.append(UInt8(ascii: "-")) }

        var doneCount = asciiCount
        var current = 0x80
        var delta = 0
        var bias = 72
        for next in Set(points.filter { $0 >= 0x80 }).sorted() {
            delta += (next - current) * (doneCount + 1)
            for point in points {
                if point < next { delta += 1 }
                guard point == next else { continue }
                output += number(delta, bias: bias)
                bias = adaptedBias(after: delta, count: doneCount + 1, isFirst: doneCount == asciiCount)
                delta = 0
                doneCount += 1
            }
            delta += 1
            current = next + 1
        }
        return String(utf8: output)
    }

    /// A number of variable length, which ends at the first digit that is below its threshold (section 3.3).
    private static func number(_ value: Int, bias: Int) -> [UInt8] {
        var rest = value
        var output: [UInt8] = []
        while true {
            let threshold = min(max(base * (output.count + 1) - bias, thresholds.lowerBound), thresholds.upperBound)
            guard rest >= threshold else { return output + [digits[rest]] }
            output.append(digits[threshold + (rest - threshold) % (base - threshold)])
            rest = (rest - threshold) / (base - threshold)
        }
    }

    /// Section 6.1, with its damping of 700 and its skew of 38.
    private static func adaptedBias(after delta: Int, count: Int, isFirst: Bool) -> Int {
        var scaled = delta / (isFirst ? 700 : 2)
        scaled += scaled / count
        var bias = 0
        while scaled > (base - 1) * thresholds.upperBound / 2 {
            scaled /= base - 1
            bias += base
        }
        return bias + base * scaled / (scaled + 38)
    }
}
