/// A scheme, host and port: the boundary that credentials do not cross.
public struct Origin: Hashable, Sendable, CustomStringConvertible {
    /// The scheme, in lower case.
    public let scheme: String
    /// The host, in lower case. An IPv6 address has its brackets.
    public let host: String
    /// The port, given or implied.
    public let port: Int

    init?(scheme: String, authority: String) {
        let bytes: [UInt8] = Array(authority.utf8)
        let name: ArraySlice<UInt8>
        if bytes.first == UInt8(ascii: "[") {
            guard let end = bytes.firstIndex(of: UInt8(ascii: "]")), end > 1,
                bytes[1..<end].allSatisfy({ $0.isUnreserved || $0.isOne(of: ":%") })
            else { return nil }
            name = bytes[...end]
        } else {
            name = bytes.prefix { $0.isUnreserved || $0 == UInt8(ascii: "%") }
        }
        let (stray, digits): (String, String?) = String(utf8: bytes[name.endIndex...]).cut(at: ":")
        let implied: Int64 = scheme == "https" ? 443 : 80
        guard !name.isEmpty, stray.isEmpty, let port = (digits ?? "").isEmpty ? implied : digits?.decimal,
            (1...65535).contains(port)
        else { return nil }
        self.scheme = scheme
        self.host = String(utf8: name).lowercased()
        self.port = Int(port)
    }

    /// The origin as a URL, such as "https://example.com:443".
    public var description: String { "\(scheme)://\(host):\(port)" }
}
