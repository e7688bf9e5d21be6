import RunnelSupport

/// One valid JSON value, read in place. It borrows its bytes, so it must not outlive them.
public struct JSONView {
    /// The kinds of value, in the order in which jq sorts them.
    package enum Kind: Comparable {
        case null, `false`, `true`, number, string, array, object
    }

    /// What a missing member or element counts as.
    package static var null: JSONView { JSONView(word: "null") }
    package static var zero: JSONView { JSONView(word: "0") }

    /// The value as it was written, without the white space around it.
    public let text: UnsafeRawBufferPointer
    /// The lengths of the values in `text`, if a ``JSONReader`` has noted them.
    private var lengths: UnsafeMutablePointer<UInt16>?

    /// Returns `nil` unless all of `bytes` is one JSON value.
    package init?(_ bytes: UnsafeRawBufferPointer) { self.init(bytes, lengths: nil) }

    init?(_ bytes: UnsafeRawBufferPointer, lengths: UnsafeMutablePointer<UInt16>?) {
        var scanner = JSONScanner(bytes, lengths: lengths)
        scanner.skipWhitespace()
        let start = scanner.offset
        guard scanner.skipValue() else { return nil }
        self.init(valid: bytes.part(start, scanner.offset), lengths: lengths?.advanced(by: start))
        scanner.skipWhitespace()
        guard scanner.isAtEnd else { return nil }
    }

    init(valid text: UnsafeRawBufferPointer, lengths: UnsafeMutablePointer<UInt16>? = nil) {
        self.text = text
        self.lengths = lengths
    }

    init(_ isTrue: Bool) { self.init(word: isTrue ? "true" : "false") }

    private init(word: StaticString) {
        text = UnsafeRawBufferPointer(start: word.utf8Start, count: word.utf8CodeUnitCount)
    }

    @inline(__always) package var kind: Kind {
        switch text.first {
        case UInt8(ascii: "n"): .null
        case UInt8(ascii: "f"): .false
        case UInt8(ascii: "t"): .true
        case UInt8(ascii: "\""): .string
        case UInt8(ascii: "["): .array
        case UInt8(ascii: "{"): .object
        default: .number
        }
    }

    /// Whether a condition holds with this value, as it does with all but null and false.
    package var isTruthy: Bool { kind > .false }

    /// The value of a number; `nil` for any other kind.
    public var number: Double? { kind == .number ? Double(String(utf8: text)) : nil }

    // MARK: Strings

    /// The text of a string; `nil` for any other kind.
    public var string: String? { kind == .string ? String(utf8: rawText) : nil }

    /// Whether this is a string with exactly this text.
    package func isString(_ other: StaticString) -> Bool {
        other.withUTF8Buffer { isString(UnsafeRawBufferPointer($0)) }
    }

    @inline(__always)
    private func isString(_ other: UnsafeRawBufferPointer) -> Bool {
        let length = text.count - 2
        // An escape only makes a string longer, and by six times at most.
        guard length >= other.count, length <= other.count &* 6, text[0] == UInt8(ascii: "\"") else { return false }
        for offset in 0..<length {
            let byte = text[offset &+ 1]
            if byte == UInt8(ascii: "\\") { return isEscapedString(other) }
            guard offset < other.count, byte == other[offset] else { return false }
        }
        return true
    }

    @inline(never)
    private func isEscapedString(_ other: UnsafeRawBufferPointer) -> Bool { rawText.elementsEqual(other) }

    /// What `appendRawText` would write, if that is all there in the message.
    var rawTextInPlace: UnsafeRawBufferPointer? {
        guard kind >= .string else { return text }
        guard kind == .string, text.endOfPlainText(from: 1) == text.count - 1 else { return nil }
        return text.part(1, text.count - 1)
    }

    /// The value as `appendRawText` writes it.
    package var rawText: [UInt8] {
        var output: [UInt8] = []
        appendRawText(to: &output)
        return output
    }

    /// Appends a string without its quotes and escapes, and anything else as one line of JSON.
    package func appendRawText(to output: inout [UInt8]) {
        if kind == .string {
            JSONText.appendUnescaped(text, to: &output)
        } else {
            JSONText.appendCompacted(text, to: &output)
        }
    }

    // MARK: Objects and arrays

    /// The member with this name, or else null. Of two with one name the last counts, as in jq and JavaScript.
    subscript(key name: UnsafeRawBufferPointer) -> JSONView {
        var found = JSONView.null
        for member in members where member.name.isString(name) { found = member.value }
        return found
    }

    /// The member with this name, or else null.
    public subscript(name: StaticString) -> JSONView { name.withUTF8Buffer { self[key: UnsafeRawBufferPointer($0)] } }

    /// The element at `index`, or else null. A negative index counts from the end.
    public subscript(index: Int) -> JSONView {
        let offset = index < 0 ? index + elements.reduce(0) { count, _ in count + 1 } : index
        guard offset >= 0 else { return .null }
        for (place, element) in elements.enumerated() where place == offset { return element }
        return .null
    }

    /// The members of an object, in order; none for any other kind.
    package var members: Members { Members(scanner: JSONScanner(text, lengths: lengths), isObject: kind == .object) }

    /// The elements of an array; none for any other kind.
    package var elements: Elements { Elements(scanner: JSONScanner(text, lengths: lengths), isArray: kind == .array) }

    package struct Members: Sequence, IteratorProtocol {
        fileprivate var scanner: JSONScanner
        fileprivate let isObject: Bool

        @inline(__always)
        package mutating func next() -> (name: JSONView, value: JSONView)? {
            guard isObject, scanner.take(",") || scanner.take("{"), !scanner.take("}") else { return nil }
            let name = scanner.takeValue()
            _ = scanner.take(":")
            return (name, scanner.takeValue())
        }
    }

    package struct Elements: Sequence, IteratorProtocol {
        fileprivate var scanner: JSONScanner
        fileprivate let isArray: Bool

        package mutating func next() -> JSONView? {
            guard isArray, scanner.take(",") || scanner.take("["), !scanner.take("]") else { return nil }
            return scanner.takeValue()
        }
    }
}
