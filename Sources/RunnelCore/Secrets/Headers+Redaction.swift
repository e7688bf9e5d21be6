extension Headers.Field: CustomStringConvertible {
    private static let namesOfURLs: [HeaderName] = [.location, "Content-Location", "Link", "Refresh"]
    /// Hiding all that a server sends would make a log useless, so a reply's secrets are told by their names.
    private static let secretNameParts: [String] = [
        "auth", "cookie", "token", "secret", "pass", "credential", "key", "jwt", "assertion", "session",
    ]
    /// These only speak of credentials.
    private static let harmlessPrefixes: [String] = ["access-control-", "www-authenticate", "proxy-authenticate"]

    /// The line for a log, with secrets left out.
    public var description: String { "\(name): \(redactedValue)" }

    private var redactedValue: String {
        if isOfReply ? isSecretOfReply : isBoundToOrigin { return "<redacted>" }
        guard Self.namesOfURLs.contains(name) else { return value }
        guard name == "Link" || name == "Refresh" else { return Self.redacted(url: value) }
        // Their URLs start after a bracket or `url=`, and end at a bracket or with the value.
        let mark: Unicode.Scalar = name == "Link" ? "<" : "="
        let pieces = value.pieces(between: ">").map { $0.cut(at: mark) }.map { words, url in
            url.map { words + String(mark) + Self.redacted(url: $0) } ?? words
        }
        return pieces.joined(separator: ">")
    }

    private static func redacted(url: String) -> String {
        url.utf8.contains { $0.isOne(of: "?@#") } ? Target(url).description : url
    }

    private var isSecretOfReply: Bool {
        guard !Self.harmlessPrefixes.contains(where: name.lowercased.hasPrefix) else { return isMarkedSecret }
        return isKnownSecret || Self.secretNameParts.contains(where: name.lowercased.includes)
    }
}

extension Headers: CustomStringConvertible {
    /// One line a field, with secrets left out.
    public var description: String { map(\.description).joined(separator: "\n") }
}

extension Request {
    /// A shorter word is more likely to be in a text by chance than to be a secret.
    private static let shortestSecret: Int = 8

    /// A server's text without this request's bound values and query. Servers repeat a key or a URL that they refuse.
    package func hidingSecrets(in text: Data) -> Data {
        let values = headers.filter(\.isBoundToOrigin).map(\.bytes)
        let words = values.flatMap { $0.split { $0.isOne(of: " ,;") } }.flatMap { item in
            // The name in `Signature=…` is no secret.
            let parts = item.split(separator: UInt8(ascii: "=")).map(Array.init)
            return parts.dropFirst(parts.count > 1 && parts[0].allSatisfy(\.isLetter) ? 1 : 0)
        }
        var text = Array(text)
        for item in target.query?.pieces(between: "&") ?? [] {
            guard case (let name, let value?) = item.cut(at: "="), !value.isEmpty else { continue }
            text.replace(Array(item.utf8), with: Array("\(name)=<redacted>".utf8))
        }
        for secret in values + words where secret.count >= Self.shortestSecret {
            text.replace(secret, with: Array("<redacted>".utf8))
        }
        return Data(text)
    }
}
