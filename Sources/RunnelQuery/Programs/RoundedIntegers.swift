import RunnelSupport

/// Finds the integers that libjq would not print as they were written. Before 1.7, it reads every number as a double.
struct RoundedIntegers {
    /// 2^53 has this many digits.
    private static let leastDigits: Int = 16
    /// Each is searched for, so more would take quadratic time.
    private static let stringLimit: Int = 64

    /// The JSON with each such integer moved to the double below; `nil` if it has none.
    let nudged: [UInt8]?
    /// What `tonumber` would make of those that are written as strings, unless the JSON has that too.
    private(set) var ofStrings: [[UInt8]] = []

    /// `json` is valid.
    init(in json: UnsafeRawBufferPointer, by library: Libjq) {
        var changed: [UInt8] = []
        var copiedCount = 0
        var fromStrings: Set<[UInt8]> = []
        var scanner = JSONScanner(json)
        while !scanner.isAtEnd {
            let isString = scanner.current == UInt8(ascii: "\"")
            guard scanner.current.isDigit || isString else {
                scanner.offset += 1
                continue
            }
            let start = scanner.offset
            let token = scanner.takeValue().text
            let digits = isString ? token.part(1, token.count - 1) : token
            guard digits.count >= Self.leastDigits, digits.allSatisfy(\.isDigit) else { continue }
            let printed = library.withText(of: library.value(ofJSON: digits)) { Array($0) }
            guard !digits.elementsEqual(printed) else { continue }
            if isString {
                if fromStrings.count < Self.stringLimit, printed.count == digits.count { fromStrings.insert(printed) }
            } else {
                changed += json.part(copiedCount, start)
                changed += "\(min(Double(String(utf8: digits)) ?? .infinity, .greatestFiniteMagnitude).nextDown)".utf8
                copiedCount = scanner.offset
            }
        }
        nudged = copiedCount == 0 ? nil : changed + json.part(copiedCount, json.count)
        ofStrings = fromStrings.filter { !json.contains($0) }
    }

    /// Text without the digits after each decimal point, unless an exponent makes them whole.
    /// A timestamp in nanoseconds that is divided into seconds has lost nothing that a double could have kept.
    static func wholeParts(of text: [UInt8]) -> [UInt8] {
        var kept: [UInt8] = []
        var rest = text[...]
        while let byte = rest.popFirst() {
            let fraction: ArraySlice<UInt8> =
                byte == UInt8(ascii: ".") && kept.last?.isDigit == true ? rest.prefix(while: \.isDigit) : []
            guard !fraction.isEmpty, !rest[fraction.endIndex...].starts(with: "e+".utf8) else {
                kept.append(byte)
                continue
            }
            rest = rest[fraction.endIndex...]
        }
        return kept
    }

    /// Whether there is a long run of digits. Any has a digit at one of every 16 places, so most bytes need no look.
    static func mayBe(in text: UnsafeRawBufferPointer) -> Bool {
        stride(from: leastDigits - 1, to: text.count, by: leastDigits).contains { place in
            guard text[place].isDigit else { return false }
            let before = text[..<place].suffix(leastDigits).reversed().prefix(while: \.isDigit).count
            return before + text[place...].prefix(leastDigits).prefix(while: \.isDigit).count >= leastDigits
        }
    }
}
