import RunnelSupport

/// Walks over JSON (RFC 8259) without building anything. It does not recurse, so depth cannot overflow the stack.
/// `NaN`, `Infinity` and `-Infinity` are numbers too, since Python writes them.
///
/// Nearly all of it is inlined, so that `offset` stays in a register.
struct JSONScanner {
    private let bytes: UnsafeRawBufferPointer
    /// The length of each value and name, at the offset where it starts. `skipValue` writes it, and `takeValue` reads it.
    private let lengths: UnsafeMutablePointer<UInt16>?
    var offset: Int = 0

    /// `lengths` must have room for each of `bytes`, and there must be no more of those than it can count.
    init(_ bytes: UnsafeRawBufferPointer, lengths: UnsafeMutablePointer<UInt16>? = nil) {
        self.bytes = bytes
        self.lengths = lengths
    }

    var isAtEnd: Bool { offset >= bytes.count }

    /// The next byte, or at the end 0, which is not valid anywhere.
    @inline(__always) var current: UInt8 { offset < bytes.count ? bytes[offset] : 0 }

    @inline(__always)
    mutating func skipWhitespace() {
        while current <= .space, current.isWhitespace { offset &+= 1 }
    }

    /// Passes `punctuation` if it is next, after any white space.
    @inline(__always)
    mutating func take(_ punctuation: Unicode.Scalar) -> Bool {
        if takeAdjacent(punctuation) { return true }
        skipWhitespace()
        return takeAdjacent(punctuation)
    }

    /// Passes a value that is known to be valid, and returns it.
    @inline(__always)
    mutating func takeValue() -> JSONView {
        skipWhitespace()
        let start = offset
        offset = lengths.map { start &+ Int($0[start]) } ?? Self.endOfValidValue(in: bytes, from: start)
        return JSONView(valid: bytes.part(start, offset), lengths: lengths?.advanced(by: start))
    }

    /// Only strings and brackets need a look.
    private static func endOfValidValue(in bytes: UnsafeRawBufferPointer, from start: Int) -> Int {
        var scanner = JSONScanner(bytes)
        scanner.offset = start
        var depth = 0
        repeat {
            switch Unicode.Scalar(scanner.current) {
            case "{", "[":
                scanner.offset += 1
                depth += 1
            case "}", "]":
                scanner.offset += 1
                depth -= 1
            case let character where character == "\"" || depth == 0:
                _ = scanner.skipScalar()
            default:
                scanner.offset += 1
            }
        } while depth > 0 && !scanner.isAtEnd
        return scanner.offset
    }

    /// Passes one value, and returns whether it was valid.
    @inline(__always)
    mutating func skipValue() -> Bool {
        var nesting = Nesting()
        // Where the innermost open container starts. Until it closes, its length holds the start of the one around it.
        var container = 0
        var expectsName = false
        while true {
            if expectsName, !skipName() { return false }
            skipWhitespace()
            let start = offset
            if current == UInt8(ascii: "{") || current == UInt8(ascii: "[") {
                expectsName = current == UInt8(ascii: "{")
                offset &+= 1
                if !take(expectsName ? "}" : "]") {
                    nesting.push(isObject: expectsName)
                    lengths?[start] = UInt16(truncatingIfNeeded: container)
                    container = start
                    continue
                }
            } else if takeAdjacent("\"") {
                guard skipRestOfString() else { return false }
            } else if !skipScalar() {
                return false
            }
            recordLength(from: start)
            while true {
                if nesting.isEmpty { return true }
                if take(",") { break }
                guard takeAdjacent(nesting.isInObject ? "}" : "]") else { return false }
                nesting.pop()
                let outer = Int(lengths?[container] ?? 0)
                recordLength(from: container)
                container = outer
            }
            expectsName = nesting.isInObject
        }
    }

    @inline(__always)
    private func recordLength(from start: Int) { lengths?[start] = UInt16(truncatingIfNeeded: offset &- start) }

    @inline(__always)
    private mutating func takeAdjacent(_ character: Unicode.Scalar) -> Bool {
        guard current == UInt8(truncatingIfNeeded: character.value) else { return false }
        offset &+= 1
        return true
    }

    @inline(__always)
    private mutating func skipName() -> Bool {
        guard take("\"") else { return false }
        let start = offset &- 1
        guard skipRestOfString() else { return false }
        recordLength(from: start)
        return take(":")
    }

    @inline(__always)
    private mutating func skipScalar() -> Bool {
        switch current {
        case UInt8(ascii: "\""): takeAdjacent("\"") && skipRestOfString()
        case UInt8(ascii: "t"): skipWord("true")
        case UInt8(ascii: "f"): skipWord("false")
        case UInt8(ascii: "n"): skipWord("null")
        case UInt8(ascii: "N"): skipWord("NaN")
        default: skipNumber()
        }
    }

    @inline(__always)
    private mutating func skipWord(_ word: StaticString) -> Bool {
        for index in 0..<word.utf8CodeUnitCount {
            guard takeAdjacent(Unicode.Scalar(word.utf8Start[index])) else { return false }
        }
        return true
    }

    @inline(__always)
    private mutating func skipNumber() -> Bool {
        _ = takeAdjacent("-")
        guard takeAdjacent("0") || skipDigits() else { return skipWord("Infinity") }
        if takeAdjacent("."), !skipDigits() { return false }
        guard takeAdjacent("e") || takeAdjacent("E") else { return true }
        _ = takeAdjacent("+") || takeAdjacent("-")
        return skipDigits()
    }

    @inline(__always)
    private mutating func skipDigits() -> Bool {
        let start = offset
        while current.isDigit { offset &+= 1 }
        return offset > start
    }

    @inline(__always)
    private mutating func skipRestOfString() -> Bool {
        while true {
            offset = bytes.endOfPlainText(from: offset)
            if takeAdjacent("\"") { return true }
            guard takeAdjacent("\\"), let escape = JSONText.escape(in: bytes, at: offset) else { return false }
            offset &+= escape.length
        }
    }

    /// The open containers as a stack of bits. Only past 64 of them does it allocate.
    private struct Nesting {
        private var depth: Int = 0
        private var inner: UInt64 = 0
        private var outer: [UInt64] = []

        var isEmpty: Bool { depth == 0 }
        var isInObject: Bool { inner & 1 == 1 }

        @inline(__always)
        mutating func push(isObject: Bool) {
            if depth > 0, depth % 64 == 0 { outer.append(inner) }
            inner = inner << 1 | (isObject ? 1 : 0)
            depth += 1
        }

        @inline(__always)
        mutating func pop() {
            depth -= 1
            inner = depth > 0 && depth % 64 == 0 ? outer.removeLast() : inner >> 1
        }
    }
}

extension UnsafeRawBufferPointer {
    /// The first position from `start` on with a quote, a backslash or a control character; `count` if there is none.
    ///
    /// It looks at eight bytes at a time. Most strings in a feed are too short for wider vectors to gain anything.
    @inline(__always)
    func endOfPlainText(from start: Int) -> Int {
        let ones: UInt64 = 0x0101_0101_0101_0101
        var position = start
        while position &+ 8 <= count {
            let word = loadUnaligned(fromByteOffset: position, as: UInt64.self).littleEndian
            // A subtraction sets a byte's top bit if the byte was below what is subtracted. The lowest such bit is exact.
            let quotes = (word ^ (ones &* 0x22)) &- ones
            let backslashes = (word ^ (ones &* 0x5C)) &- ones
            let controls = word &- ones &* 0x20
            let hits = (quotes | backslashes | controls) & ~word & (ones &* 0x80)
            if hits != 0 { return position &+ hits.trailingZeroBitCount &>> 3 }
            position &+= 8
        }
        while position < count, self[position] >= .space, self[position] != 0x22, self[position] != 0x5C {
            position &+= 1
        }
        return position
    }
}
