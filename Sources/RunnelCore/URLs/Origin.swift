/// A scheme, host and port: the boundary that credentials do not cross.
public struct Origin: Hashable, Sendable, CustomStringConvertible {
    /// The scheme, in lower case.
    public let scheme: String
    /// The host, in lower case. An IPv6 address has its brackets.
    public let host: String
    /// The port, given or implied.
    public let port: Int

    init?(scheme: String, authority: String) {
        guard let (host, rest) = authority.withBytes(Self.splitHost) else { return nil }
        let (stray, digits) = rest.cut(at: ":")
        let implied: Int64 = scheme == "https" ? 443 : 80
        guard !host.isEmpty, stray.isEmpty, let port = (digits ?? "").isEmpty ? implied : digits?.decimal,
            (1...65535).contains(port)
        else { return nil }
        self.scheme = scheme
        self.host = host.asciiLowercased
        self.port = Int(port)
    }

    private static func splitHost(_ bytes: UnsafeBufferPointer<UInt8>) -> (host: String, rest: String)? {
        var host = bytes.prefix { $0.isUnreserved || $0 == UInt8(ascii: "%") }
        if bytes.first == UInt8(ascii: "[") {
            guard let end = bytes.firstIndex(of: UInt8(ascii: "]")), end > 1,
                bytes[1..<end].allSatisfy({ $0.isUnreserved || $0.isOne(of: ":%") })
            else { return nil }
            host = bytes[...end]
        }
        return (String(utf8: host), String(utf8: bytes[host.endIndex...]))
    }

    /// Whether what was given for this origin may go to `other`: the same one, or its https form on the default ports.
    func covers(_ other: Origin?) -> Bool {
        guard let other, other.host == host else { return false }
        return other == self || (scheme == "http" && port == 80 && other.scheme == "https" && other.port == 443)
    }

    /// The origin as a URL, such as "https://example.com:443".
    public var description: String { "\(scheme)://\(host):\(port)" }
}
