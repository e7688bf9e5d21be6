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
    @inlinable package var isUnreserved: Bool { isLetter || isDigit || isOne(of: "-._~") }

    @inlinable package var hexValue: UInt8? {
        if isDigit { return self - 0x30 }
        return self | 0x20 >= 0x61 && self | 0x20 <= 0x66 ? (self | 0x20) - 0x57 : nil
    }

    @inlinable package func isOne(of characters: StaticString) -> Bool {
        characters.withUTF8Buffer { $0.contains(self) }
    }
}

extension String {
    /// Reads UTF-8, replacing what is not.
    @inlinable package init(utf8 bytes: some Collection<UInt8>) { self.init(decoding: bytes, as: UTF8.self) }

    @inlinable package init(latin1 bytes: some Sequence<UInt8>) {
        self.init(String.UnicodeScalarView(bytes.map { Unicode.Scalar($0) }))
    }

    /// Reads UTF-8 where the bytes are valid, and Latin-1 otherwise.
    @inlinable package init(utf8OrLatin1 bytes: some Collection<UInt8>) {
        let text = String(utf8: bytes)
        self = bytes.allSatisfy({ $0 < 0x80 }) || text.utf8.elementsEqual(bytes) ? text : String(latin1: bytes)
    }

    /// Lends the bytes as a buffer, which is several times as quick to scan as `utf8`.
    @inlinable package func withBytes<Result>(_ body: (UnsafeBufferPointer<UInt8>) throws -> Result) rethrows -> Result
    {
        var text = self
        return try text.withUTF8(body)
    }

    /// The text with the letters of ASCII in lower case, as protocols compare it.
    package var asciiLowercased: String {
        withBytes { bytes in
            guard bytes.contains(where: { $0.isLetter && $0 & 0x20 == 0 }) else { return self }
            return String(unsafeUninitializedCapacity: bytes.count) { lowered in
                for (index, byte) in bytes.enumerated() { lowered[index] = byte.isLetter ? byte | 0x20 : byte }
                return bytes.count
            }
        }
    }

    /// Whether this is an HTTP token, as methods and header names must be (RFC 9110, section 5.6.2).
    package var isToken: Bool {
        withBytes { !$0.isEmpty && $0.allSatisfy { $0.isLetter || $0.isDigit || $0.isOne(of: "-!#$%&'*+.^_`|~") } }
    }

    /// Unlike `==`, it tells Unicode's normal forms apart, as a server does.
    package func hasSameBytes(as other: String) -> Bool { withBytes { UnsafeRawBufferPointer($0).equals(other) } }

    /// The text without spaces and tabs at its ends.
    package var trimmed: String {
        withBytes { $0.first?.isBlank == true || $0.last?.isBlank == true ? String(utf8: $0.trimmed) : self }
    }

    /// The value of a run of decimal digits; `nil` for a sign, other text or an overflow.
    package var decimal: Int64? { withBytes { $0.allSatisfy { $0.isDigit } } ? Int64(self) : nil }

    /// The text before and after the first `separator`, which is ASCII.
    package func cut(at separator: Unicode.Scalar) -> (before: String, after: String?) {
        withBytes { bytes in
            guard let index = bytes.firstIndex(of: UInt8(truncatingIfNeeded: separator.value)) else {
                return (self, nil)
            }
            return (String(utf8: bytes[..<index]), String(utf8: bytes[(index + 1)...]))
        }
    }

    /// The pieces between each `separator`, which is ASCII; empty ones too.
    package func pieces(between separator: Unicode.Scalar) -> [String] {
        withBytes { bytes in
            let byte = UInt8(truncatingIfNeeded: separator.value)
            guard bytes.contains(byte) else { return [self] }
            return bytes.split(separator: byte, omittingEmptySubsequences: false).map { String(utf8: $0) }
        }
    }

    package func includes(_ part: String) -> Bool { utf8.indices.contains { utf8[$0...].starts(with: part.utf8) } }
}

extension BidirectionalCollection<UInt8> {
    /// The bytes without spaces and tabs at their ends.
    @inlinable package var trimmed: SubSequence {
        guard let first = firstIndex(where: { !$0.isBlank }), let last = lastIndex(where: { !$0.isBlank }) else {
            return self[endIndex...]
        }
        return self[first...last]
    }
}
