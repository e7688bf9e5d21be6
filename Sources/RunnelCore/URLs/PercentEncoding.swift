package enum PercentEncoding {
    private static let hexDigits: [UInt8] = Array("0123456789ABCDEF".utf8)

    /// Writes each byte that `isKept` refuses as `%XX`.
    package static func encode(_ bytes: some Sequence<UInt8>, keeping isKept: (UInt8) -> Bool) -> String {
        var text: [UInt8] = []
        for byte in bytes {
            if isKept(byte) {
                text.append(byte)
            } else {
                text.append(UInt8(ascii: "%"))
                text.append(hexDigits[Int(byte >> 4)])
                text.append(hexDigits[Int(byte & 0xF)])
            }
        }
        return String(utf8: text)
    }

    /// Encodes all but the unreserved characters and the slashes.
    package static func encode(path: String) -> String { encode(path: path.utf8) }

    package static func encode(path bytes: some Sequence<UInt8>) -> String {
        encode(bytes) { $0.isUnreserved || $0 == UInt8(ascii: "/") }
    }

    /// Encodes a value of a URL-encoded form, where a space is a plus sign.
    package static func encodeFormValue(_ bytes: some Sequence<UInt8>) -> [UInt8] {
        encode(bytes) { $0.isUnreserved || $0 == .space }.utf8.map { $0 == .space ? UInt8(ascii: "+") : $0 }
    }

    /// Reads a value of a URL-encoded form, where a plus sign is a space.
    package static func decodeFormValue(_ text: String) -> [UInt8] {
        decode(text.pieces(between: "+").joined(separator: " "))
    }

    /// Reads each `%XX`. A percent sign without two hex digits stays as it is.
    package static func decode(_ text: String) -> [UInt8] {
        var rest: ArraySlice<UInt8> = Array(text.utf8)[...]
        var bytes: [UInt8] = []
        while let byte = rest.popFirst() {
            if byte == UInt8(ascii: "%"), let high = rest.first?.hexValue, let low = rest.dropFirst().first?.hexValue {
                bytes.append(high << 4 | low)
                rest = rest.dropFirst(2)
            } else {
                bytes.append(byte)
            }
        }
        return bytes
    }
}

extension DefaultStringInterpolation {
    /// Puts any text into a URL as one path component: `"/users/\(component: name)"`.
    public mutating func appendInterpolation(component: some CustomStringConvertible) {
        let text = component.description
        let isDots = text == "." || text == ".."
        appendLiteral(PercentEncoding.encode(text.utf8) { $0.isUnreserved && !isDots })
    }
}
