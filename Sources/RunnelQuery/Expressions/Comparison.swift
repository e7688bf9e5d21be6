import RunnelSupport

/// An operator and the JSON scalar to its right. Values of different kinds are ordered as in jq.
struct Comparison: Sendable {
    /// Longer spellings come first, so that `<=` is not read as `<`.
    enum Operator: String, CaseIterable {
        case equal = "=="
        case notEqual = "!="
        case atMost = "<="
        case atLeast = ">="
        case less = "<"
        case greater = ">"

        /// The operator that means the same with its operands swapped.
        var mirrored: Operator {
            switch self {
            case .equal, .notEqual: self
            case .atMost: .atLeast
            case .atLeast: .atMost
            case .less: .greater
            case .greater: .less
            }
        }

        fileprivate func holds<Value: Comparable>(_ left: Value, _ right: Value) -> Bool {
            switch self {
            case .equal: left == right
            case .notEqual: left != right
            case .atMost: left <= right
            case .atLeast: left >= right
            case .less: left < right
            case .greater: left > right
            }
        }
    }

    enum Scalar {
        case number(Number)
        case string([UInt8])
        /// Null, false or true.
        case word(JSONView.Kind)

        init(_ value: JSONView) {
            switch value.kind {
            case .number: self = .number(Number(value))
            case .string: self = .string(value.rawText)
            default: self = .word(value.kind)
            }
        }
    }

    /// Two integers of up to 64 bits are compared exactly, and any other two numbers as doubles.
    struct Number {
        fileprivate let double: Double
        fileprivate let integerMagnitude: UInt64?

        fileprivate init(_ value: JSONView) {
            let text = String(utf8: value.text)
            double = Double(text) ?? 0
            integerMagnitude = UInt64(text.drop { $0 == "-" })
        }
    }

    let relation: Operator
    let scalar: Scalar

    func holds(for value: JSONView) -> Bool {
        switch scalar {
        case .word(let kind): relation.holds(value.kind, kind)
        case .number where value.kind != .number: relation.holds(value.kind, .number)
        case .string where value.kind != .string: relation.holds(value.kind, .string)
        case .number(let number): holds(Number(value), number)
        case .string(let text): holds(value.rawText, text)
        }
    }

    private func holds(_ left: Number, _ right: Number) -> Bool {
        // In jq, NaN is less than any number.
        if left.double.isNaN || right.double.isNaN {
            return left.double.isNaN ? relation.holds(0, 1) : relation.holds(1, 0)
        }
        // Rounding keeps the order, so only numbers that round alike need their digits.
        guard left.double == right.double, let first = left.integerMagnitude, let second = right.integerMagnitude else {
            return relation.holds(left.double, right.double)
        }
        return left.double < 0 ? relation.holds(second, first) : relation.holds(first, second)
    }

    /// UTF-8 sorts by code point, as jq's strings do.
    private func holds(_ left: [UInt8], _ right: [UInt8]) -> Bool {
        guard let (first, second) = zip(left, right).first(where: { $0 != $1 }) else {
            return relation.holds(left.count, right.count)
        }
        return relation.holds(first, second)
    }
}
