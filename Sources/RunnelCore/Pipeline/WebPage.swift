/// A reply that is a page for a browser, as a request to sign in or a notice of a spent quota is.
package final class WebPage: Sendable {
    /// How much of a page is searched for its title.
    private static let openingLength: Int = 32 << 10
    /// How much is searched for a password field, which may follow a great deal of inline style.
    private static let formLength: Int = 4 << 20

    package let peer: String
    private let title: String?

    /// Words to follow "a page", such as ` titled "Sign in"`; empty if it has no title.
    package var titled: String { title.map { " titled \"\($0)\"" } ?? "" }

    /// Returns `nil` unless the reply is labelled as HTML, and starts with a tag. The body can still be read whole.
    package init?(peekingAt response: inout Response) async throws {
        guard response.head.headers.isLabelledHTML else { return nil }
        let opening = await response.peek(past: Self.openingLength)
        let bytes = Self.text(of: opening.bytes, coding: response.head.headers.contentCoding)
        // What was cut before its first tag may have been a page, and must not replace a partial file.
        if bytes.isEmpty { try opening.end?.get() }
        guard bytes.first == UInt8(ascii: "<") || (bytes.isEmpty && opening.end == nil) else { return nil }
        peer = response.head.target.peer
        title = Self.title(in: bytes)
    }

    /// Returns `nil` unless the reply is a sign-in page: HTML with a password field, or any HTML if `isElsewhere`.
    /// The body can still be read whole.
    init?(signInAt response: inout Response, isElsewhere: Bool) async {
        guard response.head.status.isSuccess, response.head.headers.isLabelledHTML else { return nil }
        // Many servers label all that they send as HTML, and a stream of JSON or text must not be waited for.
        let start = await response.peek(past: 0).bytes.droppingByteOrderMark.drop(while: \.isWhitespace)
        guard start.isEmpty || start.contains(UInt8(ascii: "<")), start.first?.isOne(of: "{[") != true else {
            return nil
        }
        let bytes = Array(await response.peek(past: Self.formLength).bytes)
        guard isElsewhere ? bytes.contains(UInt8(ascii: "<")) : Self.hasPasswordField(in: bytes) else { return nil }
        peer = response.head.target.peer
        title = Self.title(in: bytes)
    }

    /// The start of a body, decoded, and without a byte-order mark or white space. Of UTF-16, the ASCII is readable.
    private static func text(of opening: Data, coding: ContentCoding) -> [UInt8] {
        var bytes: [UInt8] = []
        var decoder = try? coding.makeDecoder()
        try? decoder?.decode(opening) { chunk in
            bytes += chunk.prefix(openingLength)
            if bytes.count >= openingLength { throw CancellationError() }
        }
        // Its coding may be as wrong as its type.
        if bytes.isEmpty { bytes = Array(opening.prefix(openingLength)) }
        let isUTF16 = bytes.starts(with: [0xFF, 0xFE]) || bytes.starts(with: [0xFE, 0xFF])
        if isUTF16 { bytes = bytes.dropFirst(2).filter { $0 != 0 } }
        return Array(bytes.droppingByteOrderMark.drop(while: \.isWhitespace))
    }

    private static func hasPasswordField(in bytes: [UInt8]) -> Bool {
        var rest = bytes[...]
        while let start = index(after: "<input", in: rest) {
            let tag = rest[start...].prefix { $0 != UInt8(ascii: ">") }
            let words = tag.split { $0.isWhitespace || $0.isOne(of: "=\"'/\\") }.map {
                String(utf8: $0).asciiLowercased
            }
            if zip(words, words.dropFirst()).contains(where: { $0 == "type" && $1 == "password" }) { return true }
            rest = rest[tag.endIndex...]
        }
        return false
    }

    private static func title(in bytes: [UInt8]) -> String? {
        guard let tag = index(after: "<title", in: bytes[...]), let start = index(after: ">", in: bytes[tag...]) else {
            return nil
        }
        let words = bytes[start...].prefix { $0 != UInt8(ascii: "<") }.split(whereSeparator: \.isWhitespace)
        return words.isEmpty ? nil : String(excerptOf: Array(words.joined(separator: [.space])), limit: 120)
    }

    /// Finds `text`, which is in lower case, in any case.
    private static func index(after text: String, in bytes: ArraySlice<UInt8>) -> Int? {
        let start = bytes.indices.first {
            bytes[$0...].starts(with: text.utf8) { ($0.isLetter ? $0 | 0x20 : $0) == $1 }
        }
        return start.map { $0 + text.utf8.count }
    }
}

extension Headers {
    package var isLabelledHTML: Bool { ["text/html", "application/xhtml+xml"].contains(contentType?.essence) }
}
