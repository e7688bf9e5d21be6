import RunnelSupport

/// JSON's strings and white space, at the level of bytes.
package enum JSONText {
    private static let quote: UInt8 = UInt8(ascii: "\"")
    private static let backslash: UInt8 = UInt8(ascii: "\\")

    /// The most bytes that one byte of text takes in a string, as in `\u001f`.
    private static let longestEscape: Int = 6
    /// Text is escaped in pieces whose result fits on the stack.
    private static let pieceSize: Int = 160

    /// Appends UTF-8 text as a JSON string.
    package static func appendQuoted(_ text: String, to output: inout [UInt8]) {
        text.withBytes { appendQuoted(UnsafeRawBufferPointer($0), to: &output) }
    }

    package static func appendQuoted(_ text: UnsafeRawBufferPointer, to output: inout [UInt8]) {
        // An array checks its owner and its room at each append, which would cost more than the escaping.
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: pieceSize * longestEscape) { escaped in
            output.append(quote)
            for start in stride(from: 0, to: text.count, by: pieceSize) {
                let count = escape(text.part(start, min(start + pieceSize, text.count)), into: escaped)
                output.append(contentsOf: UnsafeBufferPointer(start: escaped.baseAddress, count: count))
            }
            output.append(quote)
        }
    }

    /// Returns the number of bytes written. `output` has room for the longest escape of each byte.
    private static func escape(_ text: UnsafeRawBufferPointer, into output: UnsafeMutableBufferPointer<UInt8>) -> Int {
        var count = 0
        for byte in text {
            if byte != quote, byte != backslash, !byte.isControl {
                output[count] = byte
                count &+= 1
            } else if byte == quote || byte == backslash {
                output[count] = backslash
                output[count &+ 1] = byte
                count &+= 2
            } else {
                count = write(control: byte, into: output, at: count)
            }
        }
        return count
    }

    @inline(never)
    private static func write(control byte: UInt8, into output: UnsafeMutableBufferPointer<UInt8>, at start: Int) -> Int
    {
        let escape =
            switch byte {
            case .lineFeed: #"\n"#
            case .carriageReturn: #"\r"#
            case .tab: #"\t"#
            default: #"\u"# + byte.padded(to: 4, radix: 16)
            }
        return output[start...].initialize(fromContentsOf: escape.utf8)
    }

    /// Appends the text of a valid JSON string, given with its quotes. Half a surrogate pair becomes U+FFFD.
    static func appendUnescaped(_ string: UnsafeRawBufferPointer, to output: inout [UInt8]) {
        let text = UnsafeRawBufferPointer(rebasing: string.dropFirst().dropLast())
        var offset = 0
        while offset < text.count {
            let stop = text.find(backslash, from: offset)
            output += UnsafeRawBufferPointer(rebasing: text[offset..<stop])
            guard let first = escape(in: text, at: stop + 1) else { return }
            var value = first.value
            offset = stop + 1 + first.length
            if (0xD800..<0xDC00).contains(value), offset < text.count, text[offset] == backslash,
                let low = escape(in: text, at: offset + 1), (0xDC00..<0xE000).contains(low.value)
            {
                value = 0x10000 + (value - 0xD800) << 10 + (low.value - 0xDC00)
                offset += 1 + low.length
            }
            UTF8.encode(Unicode.Scalar(value) ?? "\u{FFFD}") { output.append($0) }
        }
    }

    /// Appends valid JSON without the white space between its tokens.
    static func appendCompacted(_ json: UnsafeRawBufferPointer, to output: inout [UInt8]) {
        var scanner = JSONScanner(json)
        while !scanner.isAtEnd {
            if scanner.current == quote {
                output += scanner.takeValue().text
            } else {
                if !scanner.current.isWhitespace { output.append(scanner.current) }
                scanner.offset += 1
            }
        }
    }

    /// Reads what follows a backslash: the UTF-16 unit that it stands for, and the number of bytes that say so.
    static func escape(in text: UnsafeRawBufferPointer, at offset: Int) -> (value: UInt32, length: Int)? {
        guard offset < text.count else { return nil }
        switch Unicode.Scalar(text[offset]) {
        case "\"", "\\", "/": return (UInt32(text[offset]), 1)
        case "b": return (0x08, 1)
        case "f": return (0x0C, 1)
        case "n": return (0x0A, 1)
        case "r": return (0x0D, 1)
        case "t": return (0x09, 1)
        case "u" where offset + 4 < text.count:
            var value: UInt32 = 0
            for byte in text[offset + 1...offset + 4] {
                guard let digit = byte.hexValue else { return nil }
                value = value << 4 | UInt32(digit)
            }
            return (value, 5)
        default: return nil
        }
    }
}
