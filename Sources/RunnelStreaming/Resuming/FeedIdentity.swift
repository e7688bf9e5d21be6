import RunnelCore
import RunnelDigest

/// What tells one feed from another: its origin, its path and its query.
struct FeedIdentity: Sendable {
    /// In lower case, and without `_` and `-`. A feed stays the same when one of these is renewed.
    private static let credentialNames: Set<String> = [
        "token", "accesstoken", "authtoken", "apitoken", "idtoken", "key", "apikey", "auth", "authorization", "jwt",
        "sig",
        "signature", "expires",
    ]

    /// The origin and the path.
    let name: String
    /// A hash, since a query may hold a secret under any name.
    let query: String?

    /// `parameter` carries the position, and so is no part of the feed.
    init(_ target: Target, without parameter: String?) {
        let path = target.path.isEmpty ? "/" : target.path
        name =
            target.overHTTP.origin.map { "\(target.scheme ?? $0.scheme)://\($0.host):\($0.port)\(path)" } ?? target.path
        let kept = target.parameters.filter { String(utf8: $0.name) != parameter && !Self.isCredential($0.name) }
        let items = kept.map {
            PercentEncoding.encodeFormValue($0.name) + "=".utf8 + PercentEncoding.encodeFormValue($0.value)
        }
        let text = items.sorted { $0.lexicographicallyPrecedes($1) }.joined(separator: "&".utf8)
        query = try? Digest.hash(Data(text), by: .sha256).hex
    }

    init(name: String, query: String?) {
        self.name = name
        self.query = query
    }

    /// Throws unless a position that was saved for `saved` is one of this feed's.
    func requireSame(as saved: FeedIdentity, in path: String) throws {
        // A socket's URL may be written with ws or with http, and one under a base URL was once saved as its path.
        let isSamePlace =
            Target(saved.name).scheme == nil
            ? name.hasSuffix(saved.name) : Target(saved.name).overHTTP == Target(name).overHTTP
        let isSameQuery = saved.query == nil || saved.query == query
        guard !isSamePlace || !isSameQuery else { return }
        let other = isSamePlace ? "\(name) with another query" : "\(saved.name), not for \(name)"
        throw StreamError(.otherFeed, "The position in \(path) was saved for \(other).")
    }

    private static func isCredential(_ name: [UInt8]) -> Bool {
        let text = String(utf8: name).asciiLowercased
        return text.hasPrefix("x-amz-") || text.hasPrefix("x-goog-")
            || credentialNames.contains(text.filter { !"_-".contains($0) })
    }
}
