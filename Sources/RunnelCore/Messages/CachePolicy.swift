/// How a cache treats one request. Each policy is a request directive of RFC 9111 that stays off the wire.
public struct CachePolicy: Hashable, Sendable {
    package let directives: String

    /// HTTP's rules. Given for one request, it lets even a streamed reply use the cache.
    public static let standard: CachePolicy = CachePolicy(directives: "")
    /// Ask the server, even about a fresh reply.
    public static let revalidate: CachePolicy = CachePolicy(directives: "no-cache")
    /// Take a stale reply too, unless the server has forbidden that.
    public static let preferCached: CachePolicy = CachePolicy(directives: "max-stale")
    /// As ``preferCached``, but answer 504 instead of asking the server.
    public static let cachedOnly: CachePolicy = CachePolicy(directives: "max-stale, only-if-cached")
    /// Neither read nor write the cache.
    public static let bypass: CachePolicy = CachePolicy(directives: "no-store")
}
