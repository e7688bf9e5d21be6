import RunnelSupport

/// Finds the integers that libjq would not print as they were written. Before 1.7, it reads every number as a double.
enum RoundedIntegers {
    /// 2^53 has this many digits.
    private static let leastDigits: Int = 16

    /// Valid JSON with each such integer moved to the double below; `nil` if it has none.
    static func nudged(in json: UnsafeRawBufferPointer, by library: Libjq) -> [UInt8]? {
        guard hasLongRunOfDigits(json) else { return nil }
        var changed: [UInt8] = []
        var copiedCount = 0
        var scanner = JSONScanner(json)
        while !scanner.isAtEnd {
            guard scanner.current.isDigit || scanner.current == UInt8(ascii: "\"") else {
                scanner.offset += 1
                continue
            }
            let start = scanner.offset
            guard let other = neighbour(of: scanner.takeValue().text, by: library) else { continue }
            changed += json.part(copiedCount, start)
            changed += other.utf8
            copiedCount = scanner.offset
        }
        return copiedCount == 0 ? nil : changed + json.part(copiedCount, json.count)
    }

    /// Text without the digits after each decimal point, unless an exponent makes them whole.
    /// A timestamp in nanoseconds that is divided into seconds has lost nothing that a double could have kept.
    static func wholeParts(of text: [UInt8]) -> [UInt8] {
        var kept: [UInt8] = []
        var rest = text[...]
        while let byte = rest.popFirst() {
            let fraction = byte == UInt8(ascii: ".") && kept.last?.isDigit == true ? rest.prefix(while: \.isDigit) : []
            guard !fraction.isEmpty, !rest[fraction.endIndex...].starts(with: "e+".utf8) else {
                kept.append(byte)
                continue
            }
            rest = rest[fraction.endIndex...]
        }
        return kept
    }

    private static func neighbour(of token: UnsafeRawBufferPointer, by library: Libjq) -> String? {
        guard token.count >= leastDigits, token.allSatisfy(\.isDigit),
            !library.withText(of: library.value(ofJSON: token), token.equals)
        else { return nil }
        let number = Double(String(utf8: token)) ?? .infinity
        return "\(min(number, .greatestFiniteMagnitude).nextDown)"
    }

    /// Any such run has a digit at one of every 16 places, so most bytes need no look.
    private static func hasLongRunOfDigits(_ text: UnsafeRawBufferPointer) -> Bool {
        stride(from: leastDigits - 1, to: text.count, by: leastDigits).contains { place in
            guard text[place].isDigit else { return false }
            let before = text[..<place].suffix(leastDigits).reversed().prefix(while: \.isDigit).count
            return before + text[place...].prefix(leastDigits).prefix(while: \.isDigit).count >= leastDigits
        }
    }
}
