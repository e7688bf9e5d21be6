extension ResponseHead {
    /// A reset time above this is a Unix time, and not a number of seconds to wait.
    private static let unixTimeThreshold: Double = 1e9

    /// How long the server asks the client to wait before it tries again.
    ///
    /// The first of these headers that can be read gives the answer:
    /// 1. `retry-after-ms`.
    /// 2. `Retry-After`, as seconds or as a date.
    /// 3. On a reply that reports a rate limit: the `t` of `RateLimit`, `RateLimit-Reset`, then `X-RateLimit-Reset`.
    ///
    /// A date or a Unix time counts from the reply's own `Date`, since clocks differ.
    public var retryAfter: Duration? {
        if let milliseconds = number(in: "retry-after-ms") { return Duration(clampingSeconds: milliseconds / 1000) }
        if let seconds = number(in: .retryAfter) { return Duration(clampingSeconds: seconds) }
        if let time = headers.values(for: .retryAfter).first.flatMap(HTTPDate.parse) { return wait(until: time) }
        return isRateLimited ? timeToReset : nil
    }

    /// Whether this is a 429, or the 403 that GitHub and others send in its place.
    package var isRateLimited: Bool {
        guard status == .forbidden else { return status == .tooManyRequests }
        return headers.contains(.retryAfter) || (number(in: "X-RateLimit-Remaining") == 0 && timeToReset != nil)
    }

    private var timeToReset: Duration? {
        if let seconds = quotaReset { return Duration(clampingSeconds: seconds) }
        guard let reset = number(in: "RateLimit-Reset") ?? number(in: "X-RateLimit-Reset") else { return nil }
        guard reset > Self.unixTimeThreshold else { return Duration(clampingSeconds: reset) }
        let isInMilliseconds = reset > Self.unixTimeThreshold * 1000
        return wait(until: Date(timeIntervalSince1970: isInMilliseconds ? reset / 1000 : reset))
    }

    /// `RateLimit` lists quotas, as in `"hour";r=0;t=50, "day";r=900;t=7200`. Those with nothing remaining matter.
    private var quotaReset: Double? {
        let quotas = headers.list("RateLimit").map { HeaderParameters($0) }
        let exhausted = quotas.filter { $0["r"] == "0" }.compactMap { $0["t"].flatMap(Self.number) }
        return exhausted.max() ?? quotas.lazy.compactMap { $0["t"].flatMap(Self.number) }.first
    }

    private func wait(until time: Date) -> Duration {
        Duration(clampingSeconds: time.timeIntervalSince(date ?? Date()))
    }

    private func number(in name: HeaderName) -> Double? { headers.values(for: name).first.flatMap(Self.number) }

    /// Digits with an optional fraction. `Double` alone would take a sign, "nan" and hexadecimal too.
    private static func number(_ text: String) -> Double? {
        text.utf8.allSatisfy { $0.isDigit || $0 == UInt8(ascii: ".") } ? Double(text) : nil
    }
}
