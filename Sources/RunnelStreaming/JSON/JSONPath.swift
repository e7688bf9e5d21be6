import RunnelCore

/// A place in a JSON value, written as in jq: `.choices[0].delta`, `.["odd key"]`, `.items[-1]`, or `.` for all of it.
package struct JSONPath: Sendable {
    package enum Selection: Equatable {
        /// The value was appended.
        case found
        /// The value is missing or null.
        case nothing
        case notJSON
    }

    private enum Step {
        case key([UInt8])
        case index(Int)
    }

    private var steps: [Step] = []

    package init?(_ text: String) {
        var rest: ArraySlice<UInt8> = Array(text.utf8).trimmed
        guard rest.first == UInt8(ascii: ".") || rest.first == UInt8(ascii: "[") else { return nil }
        if rest.count == 1, rest.first == UInt8(ascii: ".") { return }
        while !rest.isEmpty {
            guard let step = Self.takeStep(from: &rest) else { return nil }
            steps.append(step)
        }
    }

    /// Appends the value at this path: a string as its raw text, anything else as one line of JSON with its numbers
    /// as they were written. No tree is built.
    package func select(from json: UnsafeRawBufferPointer, into output: inout [UInt8]) -> Selection {
        var scanner: JSONScanner = JSONScanner(json)
        guard scanner.skipValue(), scanner.peek() == nil else { return .notJSON }
        scanner.offset = 0
        for step in steps {
            guard let offset = Self.find(step, from: scanner) else { return .nothing }
            scanner.offset = offset
        }
        switch scanner.peek() {
        case UInt8(ascii: "n"): return .nothing
        case UInt8(ascii: "\""): JSONText.appendUnescaped(scanner.takeValue(), to: &output)
        default: JSONText.appendCompacted(scanner.takeValue(), to: &output)
        }
        return .found
    }

    /// Where a step's value starts, in JSON that is known to be valid.
    private static func find(_ step: Step, from start: JSONScanner) -> Int? {
        var scanner: JSONScanner = start
        switch step {
        case .key(let name):
            guard scanner.take("{"), !scanner.take("}") else { return nil }
            // Of two equal keys the last counts, as in jq and JavaScript.
            var found: Int?
            repeat {
                let key: UnsafeRawBufferPointer = scanner.takeValue()
                if scanner.take(":"), JSONText.string(key, equals: name) { found = scanner.offset }
            } while scanner.skipValue() && scanner.take(",")
            return found
        case .index(let index):
            guard scanner.take("["), !scanner.take("]") else { return nil }
            var remaining: Int = index
            if index < 0 {
                var counter: JSONScanner = scanner
                repeat { remaining += 1 } while counter.skipValue() && counter.take(",")
            }
            while remaining > 0, scanner.skipValue(), scanner.take(",") { remaining -= 1 }
            return remaining == 0 ? scanner.offset : nil
        }
    }

    private static func takeStep(from rest: inout ArraySlice<UInt8>) -> Step? {
        let hasDot: Bool = rest.first == UInt8(ascii: ".")
        if hasDot { rest = rest.dropFirst() }
        if rest.first == UInt8(ascii: "[") {
            rest = rest.dropFirst()
            let number: ArraySlice<UInt8> = rest.prefix { $0.isDigit || $0 == UInt8(ascii: "-") }
            rest = rest.dropFirst(number.count)
            let step: Step? = number.isEmpty ? takeQuotedKey(from: &rest) : Int(String(utf8: number)).map(Step.index)
            return rest.popFirst() == UInt8(ascii: "]") ? step : nil
        }
        guard hasDot else { return nil }
        let name: ArraySlice<UInt8> = rest.prefix { $0.isLetter || $0.isDigit || $0 >= 0x80 || $0.isOne(of: "_-$@") }
        rest = rest.dropFirst(name.count)
        return name.isEmpty ? takeQuotedKey(from: &rest) : .key(Array(name))
    }

    private static func takeQuotedKey(from rest: inout ArraySlice<UInt8>) -> Step? {
        guard rest.first == UInt8(ascii: "\"") else { return nil }
        var name: [UInt8] = []
        let length: Int? = rest.withUnsafeBytes { bytes in
            var scanner: JSONScanner = JSONScanner(bytes)
            guard scanner.skipValue() else { return nil }
            JSONText.appendUnescaped(UnsafeRawBufferPointer(rebasing: bytes[..<scanner.offset]), to: &name)
            return scanner.offset
        }
        rest = rest.dropFirst(length ?? 0)
        return length == nil ? nil : .key(name)
    }
}
