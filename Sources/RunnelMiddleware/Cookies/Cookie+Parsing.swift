import RunnelCore

extension Cookie {
    private static let sizeLimit: Int = 8192

    /// Reads a `Set-Cookie` from `target` (RFC 6265, section 5.2); `nil` for one that must be ignored.
    init?(header: String, from target: Target, now: Date, suffixes: PublicSuffixes? = .system) {
        let parts = header.pieces(between: ";").map { $0.cut(at: "=") }
        guard header.utf8.count <= Self.sizeLimit, let origin = target.origin, let (name, value) = parts.first,
            let value,
            !name.trimmed.isEmpty
        else { return nil }
        let folder = target.path.pieces(between: "/").dropLast().joined(separator: "/")
        let defaultPath = folder.isEmpty ? "/" : folder
        self.init(name: name.trimmed, value: value.trimmed, domain: origin.cookieDomains.first ?? "", path: defaultPath)

        var maxAge: Double?
        var wantedDomain: String?
        for (attribute, text) in parts.dropFirst().map({ ($0.before.trimmed.lowercased(), ($0.after ?? "").trimmed) }) {
            switch attribute {
            case "expires": expiry = HTTPDate.parse(text) ?? expiry
            case "max-age" where text.hasPrefix("-"):
                maxAge = CacheControl.seconds(in: String(text.dropFirst())).map { _ in 0 } ?? maxAge
            case "max-age": maxAge = CacheControl.seconds(in: text) ?? maxAge
            case "domain" where !text.isEmpty:
                wantedDomain = String(text.lowercased().dropFirst(text.hasPrefix(".") ? 1 : 0))
            case "path": path = text.hasPrefix("/") ? text : defaultPath
            case "secure": isSecure = true
            case "httponly": isHTTPOnly = true
            default: continue
            }
        }
        if let maxAge { expiry = maxAge > 0 ? now + maxAge : .distantPast }
        if let wantedDomain {
            let isShared = Self.isShared(wantedDomain, above: domain, by: suffixes)
            guard isShared ? wantedDomain == domain : origin.cookieDomains.contains(wantedDomain) else { return nil }
            domain = wantedDomain
            includesSubdomains = !isShared
        }
        guard isWellFormed, !isSecure || origin.isTrustworthy, keepsItsPrefix else { return nil }
    }

    /// A name may promise that the cookie was set securely, or by this very host.
    private var keepsItsPrefix: Bool {
        if name.lowercased().hasPrefix("__host-") { return isSecure && !includesSubdomains && path == "/" }
        return isSecure || !name.lowercased().hasPrefix("__secure-")
    }

    private static func isShared(_ domain: String, above host: String, by suffixes: PublicSuffixes?) -> Bool {
        // A final dot would hide a suffix from the list.
        func bare(_ name: String) -> String { name.split(separator: ".").joined(separator: ".") }
        return !bare(domain).includes(".") || suffixes?.isShared(bare(domain), above: bare(host)) == true
    }
}
