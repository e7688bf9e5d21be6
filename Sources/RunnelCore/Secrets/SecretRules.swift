/// Which headers carry a credential. Such a header stays with its origin, and out of logs and errors.
enum SecretRules {
    private static let nameParts: [String] = [
        "authorization", "authentication", "x-auth", "cookie", "token", "secret", "password", "passphrase",
        "credential",
        "api-key", "apikey", "api_key", "jwt", "assertion",
    ]
    private static let nameEndings: [String] = ["-key", "-auth", "-session"]
    /// Vendors' names that no rule would guess.
    private static let names: Set<String> = [
        "x-jfrog-art-api", "cf-access-client-id", "x-honeycomb-team", "vmware-api-session-id",
    ]
    /// Headers that only speak of credentials, such as the challenge `WWW-Authenticate: Bearer realm="api"`.
    private static let harmlessStarts: [String] = [
        "sec-websocket-", "access-control-", "www-authenticate", "proxy-authenticate",
    ]

    static func isSecret(name: HeaderName, value: String) -> Bool {
        let name = name.lowercased
        guard !harmlessStarts.contains(where: name.hasPrefix) else { return false }
        return isSecret(name: name) || value.prefix(7).lowercased() == "bearer " || isJWT(value)
    }

    /// The items of `Sec-WebSocket-Protocol`. A browser cannot set a handshake's headers, so services take keys there:
    /// after a label, as in `openai-insecure-api-key.KEY`, or as the item after one, as in `token, KEY`.
    static func subprotocols(in value: String) -> [(text: String, isSecret: Bool)] {
        var followsLabel = false
        return value.pieces(between: ",").map(\.trimmed).map { item in
            let parts = item.lowercased().pieces(between: ".")
            let isSecret = followsLabel || isJWT(item) || parts.dropLast().contains(where: isLabel)
            followsLabel = !isSecret && parts.count == 1 && isLabel(parts[0])
            return (item, isSecret)
        }
    }

    private static func isSecret(name: String) -> Bool {
        guard !name.hasSuffix("idempotency-key") else { return false }
        return names.contains(name) || nameEndings.contains(where: name.hasSuffix)
            || nameParts.contains(where: name.includes)
    }

    private static func isLabel(_ word: String) -> Bool {
        ["key", "auth"].contains(word) || word.includes("bearer") || isSecret(name: word)
    }

    /// Three parts of base64url, or five if it is encrypted, of which the first is a JSON object (RFC 7519, section 3).
    private static func isJWT(_ value: String) -> Bool {
        guard ["eyJ", "eyA", "ewo", "ew0"].contains(where: value.hasPrefix) else { return false }
        guard value.utf8.allSatisfy({ $0.isUnreserved || $0 == UInt8(ascii: "=") }) else { return false }
        return [3, 5].contains(value.pieces(between: ".").count)
    }
}
