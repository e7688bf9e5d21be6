import RunnelCore

/// Cookies by domain, in the order of their making. It does no I/O.
struct CookieStore: Sendable {
    private typealias Item = (cookie: Cookie, serial: Int)

    private static let domainLimit: Int = 180

    let capacity: Int

    private var domains: [String: [[String]: Item]] = [:]
    private var count: Int = 0
    private var nextSerial: Int = 0

    /// Holds all of `cookies`, even past the limits: a user's file loses nothing by being opened.
    init(_ cookies: [Cookie], capacity: Int) {
        self.capacity = capacity
        for cookie in cookies { put(cookie) }
    }

    func all(at now: Date) -> [Cookie] {
        domains.values.flatMap(\.values).sorted { $0.serial < $1.serial }.map(\.cookie).filter {
            !$0.hasExpired(at: now)
        }
    }

    /// That of the cookie which `other` would replace.
    func value(like other: Cookie) -> String? { domains[other.domain]?[other.identity]?.cookie.value }

    /// Longer paths first, and then older cookies.
    func matching(_ target: Target, at now: Date) -> [Cookie] {
        guard !domains.isEmpty, let origin = target.origin else { return [] }
        return origin.cookieDomains.flatMap { (domains[$0] ?? [:]).values }
            .filter { !$0.cookie.hasExpired(at: now) && $0.cookie.applies(to: target, origin: origin) }
            .sorted { ($1.cookie.path.utf8.count, $0.serial) < ($0.cookie.path.utf8.count, $1.serial) }.map(\.cookie)
    }

    mutating func insert(_ cookie: Cookie, at now: Date) {
        guard !cookie.hasExpired(at: now) else { return remove(cookie) }
        guard put(cookie) else { return }
        let candidates = evictionCandidates(in: cookie.domain)
        let expired = candidates.first { $0.cookie.hasExpired(at: now) }
        if let evicted = expired ?? candidates.min(by: { $0.serial < $1.serial }) { remove(evicted.cookie) }
    }

    /// The cookies of which one must go, because `domain` or the whole store is over its limit.
    private func evictionCandidates(in domain: String) -> [Item] {
        if let siblings = domains[domain], siblings.count > Self.domainLimit { return Array(siblings.values) }
        return count > capacity ? domains.values.flatMap(\.values) : []
    }

    /// Returns whether the cookie is new. A replacement keeps its place in the order.
    @discardableResult
    private mutating func put(_ cookie: Cookie) -> Bool {
        let old = domains[cookie.domain]?[cookie.identity]
        domains[cookie.domain, default: [:]][cookie.identity] = (cookie, old?.serial ?? nextSerial)
        if old == nil {
            count += 1
            nextSerial += 1
        }
        return old == nil
    }

    private mutating func remove(_ cookie: Cookie) {
        if domains[cookie.domain]?.removeValue(forKey: cookie.identity) != nil { count -= 1 }
        if domains[cookie.domain]?.isEmpty == true { domains[cookie.domain] = nil }
    }
}
