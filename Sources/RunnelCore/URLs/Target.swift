/// Where a request goes: an absolute URL, or a path with a query.
///
/// It is kept as text, since Foundation's `URL` re-encodes some signed links. A valid URL goes out byte for byte;
/// spaces and non-ASCII bytes are percent-encoded, an international host name becomes Punycode, and the fragment is
/// dropped.
public struct Target: Hashable, Sendable, CustomStringConvertible {
    /// In lower case; `nil` for a bare path.
    package var scheme: String?
    package var userInfo: String?
    /// The host and port, as written or else in Punycode.
    package var authority: String = ""
    /// The path, percent-encoded.
    public package(set) var path: String
    /// The query, percent-encoded, without its `?`.
    public package(set) var query: String?

    /// Reads a URL or a path. One that cannot be sent is refused when it is.
    public init(_ text: String) {
        var rest = text.cut(at: "#").before
        (rest, query) = rest.cut(at: "?")
        if let (scheme, after) = Self.splitScheme(rest), after.utf8.starts(with: "//".utf8) {
            let (site, tail): (String, String?) = after.withBytes { String(utf8: $0.dropFirst(2)) }.cut(at: "/")
            var names = site.pieces(between: "@")
            self.scheme = scheme
            authority = InternationalHost.encoding(names.popLast() ?? "")
            userInfo = names.isEmpty ? nil : names.joined(separator: "@")
            rest = tail.map { "/" + $0 } ?? ""
        }
        path = Self.escaping(rest)
        query = query.map { Self.escaping($0) }
    }

    /// The whole text, secrets included.
    public var text: String { assemble(userInfo: userInfo, query: query) }

    /// The text for a log or a message: without the user, the password and the query's values.
    public var description: String {
        let names = query?.pieces(between: "&").map { item in
            let (name, value): (String, String?) = item.cut(at: "=")
            return value == nil ? "<redacted>" : "\(name)=<redacted>"
        }
        return assemble(userInfo: nil, query: names?.joined(separator: "&"))
    }

    /// The scheme, host and port; `nil` unless this is a valid absolute URL.
    public var origin: Origin? { scheme.flatMap { Origin(scheme: $0, authority: authority) } }

    /// This target with `items` after its own query.
    public func adding(_ items: QueryItems) -> Target { adding(encodedQuery: items.encoded) }

    /// This target with `bytes` after its own query. Only what a query cannot hold is escaped.
    package func adding(rawQuery bytes: some Sequence<UInt8>) -> Target {
        adding(encodedQuery: PercentEncoding.encode(bytes) { Self.isKept($0) && !$0.isControl && !$0.isOne(of: "#") })
    }

    private func adding(encodedQuery added: String) -> Target {
        var target = self
        if !added.isEmpty { target.query = query.map { $0.isEmpty ? added : "\($0)&\(added)" } ?? added }
        return target
    }

    /// The names and values of the query, decoded as a server would.
    package var parameters: [(name: [UInt8], value: [UInt8])] {
        let items = (query ?? "").pieces(between: "&").filter { !$0.isEmpty }.map { $0.cut(at: "=") }
        return items.map {
            (PercentEncoding.decodeFormValue($0.before), PercentEncoding.decodeFormValue($0.after ?? ""))
        }
    }

    /// This target with `value` for the query parameter `name`, in the place of any that it had. The rest is unchanged.
    package func setting(parameter name: String, to value: String) -> Target {
        func isNamed(_ item: String) -> Bool { PercentEncoding.decode(item.cut(at: "=").before) == Array(name.utf8) }
        var items = query.flatMap { $0.isEmpty ? nil : $0.pieces(between: "&") } ?? []
        let place = items.firstIndex(where: isNamed) ?? items.count
        items.removeAll(where: isNamed)
        items.insert(QueryItems([name: value]).encoded, at: place)
        var target = self
        target.query = items.joined(separator: "&")
        return target
    }

    /// A ws or wss URL as the http or https one of its handshake.
    package var overHTTP: Target {
        var target = self
        if scheme == "ws" { target.scheme = "http" }
        if scheme == "wss" { target.scheme = "https" }
        return target
    }

    /// What messages call the other side.
    package var peer: String { authority.isEmpty ? "the server" : authority }

    package func validate() throws {
        guard let scheme else {
            throw HTTPError.invalidRequest("\"\(self)\" is not an absolute URL, and there is no base URL.")
        }
        guard scheme == "http" || scheme == "https" else {
            throw HTTPError.invalidRequest("Only http and https URLs can be requested, not \(scheme).")
        }
        // The authority is not shown: with an unescaped slash in a password, it would be the password's start.
        guard origin != nil else {
            let isInternational = authority.utf8.contains { $0 >= 0x80 }
            throw HTTPError.invalidRequest(
                isInternational
                    ? "The URL's host is too long, or has a character that a domain name cannot hold, or this system lacks libidn2."
                    : "The URL has no valid host and port.")
        }
        guard !Self.hasControl(path), !Self.hasControl(query ?? "") else {
            throw HTTPError.invalidRequest("The URL for \(peer) contains a control character, such as a line break.")
        }
    }

    private func assemble(userInfo: String?, query: String?) -> String {
        let site = scheme.map { "\($0)://\(userInfo.map { $0 + "@" } ?? "")\(authority)" } ?? ""
        return site + path + (query.map { "?" + $0 } ?? "")
    }

    static func escaping(_ text: String) -> String {
        text.withBytes { $0.allSatisfy(isKept) } ? text : escaping(text.utf8)
    }

    static func escaping(_ bytes: some Sequence<UInt8>) -> String { PercentEncoding.encode(bytes, keeping: isKept) }

    private static func hasControl(_ text: String) -> Bool { text.withBytes { $0.contains { $0.isControl } } }

    private static func isKept(_ byte: UInt8) -> Bool { byte != .space && byte < 0x80 }

    static func splitScheme(_ text: String) -> (scheme: String, rest: String)? {
        let (name, rest): (String, String?) = text.cut(at: ":")
        guard let rest, name.utf8.first?.isLetter == true,
            name.utf8.allSatisfy({ $0.isLetter || $0.isDigit || $0.isOne(of: "+-.") })
        else { return nil }
        return (name.asciiLowercased, rest)
    }
}
