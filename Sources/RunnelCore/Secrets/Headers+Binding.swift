// No list of secret names is ever complete. So the harmless names are listed, and all others are bound to their origin.

extension HeaderName {
    private static let descriptiveNames: Set<String> = [
        "accept", "user-agent", "range", "cache-control", "last-event-id", "x-request-id", "traceparent", "tracestate",
    ]
    private static let descriptivePrefixes: [String] = ["accept-", "if-", "content-"]

    /// Whether the header says what is asked for or sent, and nothing of who is asking.
    fileprivate var describesRequest: Bool {
        Self.descriptiveNames.contains(lowercased) || Self.descriptivePrefixes.contains(where: lowercased.hasPrefix)
    }
}

extension Headers.Field {
    /// Whether a request's field goes only to the origin that it was given for, and stays out of logs and errors.
    package var isBoundToOrigin: Bool { !(isOwn || name.describesRequest) || isKnownSecret }

    var isKnownSecret: Bool { isMarkedSecret || value.prefix(7).lowercased() == "bearer " || isJWT }

    /// Three parts of base64url, or five if it is encrypted, of which the first is a JSON object (RFC 7519, section 3).
    private var isJWT: Bool {
        guard ["eyJ", "eyA", "ewo", "ew0"].contains(where: value.hasPrefix) else { return false }
        guard value.utf8.allSatisfy({ $0.isUnreserved || $0 == UInt8(ascii: "=") }) else { return false }
        return [3, 5].contains(value.pieces(between: ".").count)
    }
}

extension Headers {
    /// Returns the fields that it has removed.
    @discardableResult
    mutating func removeBoundFields() -> Headers { removeFields(where: \.isBoundToOrigin) }
}
