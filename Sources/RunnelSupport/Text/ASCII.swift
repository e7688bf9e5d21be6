// Protocol text is handled as bytes: Swift's characters would fuse CRLF, or a delimiter and a combining mark.

extension UInt8 {
    @inlinable package static var tab: UInt8 { 0x09 }
    @inlinable package static var lineFeed: UInt8 { 0x0A }
    @inlinable package static var carriageReturn: UInt8 { 0x0D }
    @inlinable package static var space: UInt8 { 0x20 }

    @inlinable package var isDigit: Bool { self >= 0x30 && self <= 0x39 }
    @inlinable package var isLetter: Bool { self | 0x20 >= 0x61 && self | 0x20 <= 0x7A }
    @inlinable package var isControl: Bool { self < 0x20 || self == 0x7F }
    @inlinable package var isBlank: Bool { self == .space || self == .tab }
    @inlinable package var isWhitespace: Bool { isBlank || self == .lineFeed || self == .carriageReturn }

    /// Whether a URL may hold this byte anywhere without an escape (RFC 3986, section 2.3).
    package var isUnreserved: Bool { isLetter || isDigit || isOne(of: "-._~") }

    @inlinable package var hexValue: UInt8? {
        if isDigit { return self - 0x30 }
        return self | 0x20 >= 0x61 && self | 0x20 <= 0x66 ? (self | 0x20) - 0x57 : nil
    }

    package func isOne(of characters: String) -> Bool { characters.utf8.contains(self) }
}

extension String {
    /// Reads UTF-8, replacing what is not.
    @inlinable package init(utf8 bytes: some Collection<UInt8>) { self.init(decoding: bytes, as: UTF8.self) }

    package init(latin1 bytes: some Sequence<UInt8>) {
        self.init(String.UnicodeScalarView(bytes.map { Unicode.Scalar($0) }))
    }

    /// Reads UTF-8 where the bytes are valid, and Latin-1 otherwise.
    package init(utf8OrLatin1 bytes: some Collection<UInt8>) {
        let text: String = String(utf8: bytes)
        self = bytes.allSatisfy({ $0 < 0x80 }) || text.utf8.elementsEqual(bytes) ? text : String(latin1: bytes)
    }

    /// Whether this is an HTTP token, as methods and header names must be (RFC 9110, section 5.6.2).
    package var isToken: Bool {
        !isEmpty && utf8.allSatisfy { $0.isLetter || $0.isDigit || $0.isOne(of: "!#$%&'*+-.^_`|~") }
    }

    /// The text without spaces and tabs at its ends.
    package var trimmed: String {
        guard utf8.first?.isBlank == true || utf8.last?.isBlank == true else { return self }
        return String(utf8: Array(utf8).trimmed)
    }

    /// The value of a run of decimal digits; `nil` for a sign, other text or an overflow.
    package var decimal: Int64? { utf8.allSatisfy(\.isDigit) ? Int64(self) : nil }

    /// The text before and after the first `separator`, which is ASCII.
    package func cut(at separator: Unicode.Scalar) -> (before: String, after: String?) {
        var text: String = self
        return text.withUTF8 { bytes in
            guard let index = bytes.firstIndex(of: UInt8(truncatingIfNeeded: separator.value)) else {
                return (self, nil)
            }
            return (String(utf8: bytes[..<index]), String(utf8: bytes[(index + 1)...]))
        }
    }

    /// The pieces between each `separator`, which is ASCII; empty ones too.
    package func pieces(between separator: Unicode.Scalar) -> [String] {
        var text: String = self
        return text.withUTF8 { bytes in
            bytes.split(separator: UInt8(truncatingIfNeeded: separator.value), omittingEmptySubsequences: false).map {
                String(utf8: $0)
            }
        }
    }

    package func includes(_ part: String) -> Bool { utf8.indices.contains { utf8[$0...].starts(with: part.utf8) } }
}

extension BidirectionalCollection<UInt8> {
    /// The bytes without spaces and tabs at their ends.
    package var trimmed: SubSequence {
        guard let first = firstIndex(where: { !$0.isBlank }), let last = lastIndex(where: { !$0.isBlank }) else {
            return self[endIndex...]
        }
        return self[first...last]
    }
}
