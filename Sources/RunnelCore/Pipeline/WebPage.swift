/// A reply that is a page for a browser, as a request to sign in or a notice of a spent quota is.
package final class WebPage: Sendable {
    /// How much of a page is searched for its title.
    private static let openingLength: Int = 32 << 10
    /// How much is searched for a password field, which may follow a great deal of inline style.
    private static let formLength: Int = 4 << 20
    /// The tags by which browsers know HTML (the WHATWG's MIME Sniffing standard), and others that pages start with.
    private static let firstTags: Set<String> = [
        "!doctype", "html", "head", "body", "title", "meta", "link", "script", "style", "iframe", "div", "table",
        "form",
        "font", "center", "h1", "h2", "a", "b", "br", "p",
    ]

    package let peer: String
    private let title: String?

    /// Words to follow "a page", such as ` titled "Sign in"`; empty if it has no title.
    package var titled: String { title.map { " titled \"\($0)\"" } ?? "" }

    /// Returns `nil` unless the reply's head and its first bytes both say so. The body can still be read whole.
    package init?(peekingAt response: inout Response) async throws {
        let headers = response.head.headers
        guard response.head.status == .ok, headers.contentType == "text/html",
            headers[.contentDisposition]?.cut(at: ";").before.trimmed.lowercased() != "attachment"
        else { return nil }
        let opening = await response.peek(past: Self.openingLength)
        let bytes = opening.bytes.prefix(Self.openingLength)
        guard let tag = Self.firstTag(in: bytes) else {
            // What was cut before its first tag may have been a page, and must not replace a partial file.
            try opening.end?.get()
            return nil
        }
        guard Self.isHTML(tag) else { return nil }
        peer = response.head.target.peer
        title = Self.title(in: Array(bytes))
    }

    /// Returns `nil` unless the reply is a sign-in page: HTML with a password field, or any HTML if `isElsewhere`.
    /// The body can still be read whole.
    init?(signInAt response: inout Response, isElsewhere: Bool) async {
        let type = response.head.headers.contentType
        guard response.head.status.isSuccess, type == "text/html" || type == "application/xhtml+xml" else { return nil }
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

    package static func startsLikeHTML(_ bytes: Data) -> Bool { firstTag(in: bytes).map(isHTML) ?? false }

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

    private static func isHTML(_ tag: String) -> Bool {
        let (name, rest) = tag.cut(at: " ")
        return name == "!doctype" ? rest?.trimmed.hasPrefix("html") == true : firstTags.contains(name)
    }

    /// What is inside the first tag after any comments, in lower case. It is empty if the bytes start with something else,
    /// and `nil` if they end too soon to tell.
    private static func firstTag(in bytes: Data) -> String? {
        var rest = Array(bytes).droppingByteOrderMark.drop(while: \.isWhitespace)
        while rest.starts(with: "<!--".utf8) || rest.starts(with: "<?".utf8) {
            guard let end = index(after: rest.starts(with: "<?".utf8) ? ">" : "-->", in: rest) else { return nil }
            rest = rest[end...].drop(while: \.isWhitespace)
        }
        guard let first = rest.popFirst() else { return nil }
        guard first == UInt8(ascii: "<") else { return "" }
        guard let end = rest.firstIndex(of: UInt8(ascii: ">")) else { return nil }
        return String(utf8: rest[..<end].map { $0.isWhitespace || $0 == UInt8(ascii: "/") ? .space : $0 }).lowercased()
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
