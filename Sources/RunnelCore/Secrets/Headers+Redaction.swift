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
        // A URL ends at a bracket or with the value.
        let pieces = value.pieces(between: ">").map { piece in
            piece.utf8.contains { $0.isOne(of: "?@#") } ? Target(piece).description : piece
        }
        return pieces.joined(separator: ">")
    }

    private var isSecretOfReply: Bool {
        guard !Self.harmlessPrefixes.contains(where: name.lowercased.hasPrefix) else { return isMarkedSecret }
        return isKnownSecret || Self.secretNameParts.contains(where: name.lowercased.includes)
    }
}

extension Headers: CustomStringConvertible {
    /// A shorter word is more likely to be in a text by chance than to be a secret.
    private static let shortestSecret: Int = 8

    /// One line a field, with secrets left out.
    public var description: String { map(\.description).joined(separator: "\n") }

    /// A server's text without the bound values of this request's headers. Servers repeat a key that they refuse.
    package func hidingSecrets(in text: Data) -> Data {
        let values = filter(\.isBoundToOrigin).map(\.bytes)
        let words = values.flatMap { $0.split { $0.isOne(of: " ,;=") } }.map(Array.init)
        let secrets = (values + words).filter { $0.count >= Self.shortestSecret }
        return Data(secrets.reduce(Array(text)) { $0.replacing($1, with: Array("<redacted>".utf8)) })
    }
}
