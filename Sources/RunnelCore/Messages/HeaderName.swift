/// A header's name. It keeps its spelling and compares without regard to letter case.
public struct HeaderName: Hashable, Sendable, ExpressibleByStringLiteral, CustomStringConvertible {
    /// The name as it was written.
    public let description: String
    package let lowercased: String

    /// Makes any name. One that is not an HTTP token is refused when it is sent.
    public init(_ name: String) {
        description = name
        lowercased = name.asciiLowercased
    }

    /// Makes a name from a literal.
    public init(stringLiteral name: String) { self.init(name) }

    /// Compares without regard to letter case.
    public static func == (left: HeaderName, right: HeaderName) -> Bool { left.lowercased == right.lowercased }

    /// Hashes without regard to letter case.
    public func hash(into hasher: inout Hasher) { hasher.combine(lowercased) }
}

extension HeaderName {
    /// `Accept`
    public static let accept: HeaderName = "Accept"
    /// `Accept-Encoding`
    public static let acceptEncoding: HeaderName = "Accept-Encoding"
    /// `Authorization`
    public static let authorization: HeaderName = "Authorization"
    /// `Cache-Control`
    public static let cacheControl: HeaderName = "Cache-Control"
    /// `Content-Disposition`
    public static let contentDisposition: HeaderName = "Content-Disposition"
    /// `Content-Encoding`
    public static let contentEncoding: HeaderName = "Content-Encoding"
    /// `Content-Length`
    public static let contentLength: HeaderName = "Content-Length"
    /// `Content-Range`
    public static let contentRange: HeaderName = "Content-Range"
    /// `Content-Type`
    public static let contentType: HeaderName = "Content-Type"
    /// `Cookie`
    public static let cookie: HeaderName = "Cookie"
    /// `Date`
    public static let date: HeaderName = "Date"
    /// `ETag`
    public static let eTag: HeaderName = "ETag"
    /// `Host`
    public static let host: HeaderName = "Host"
    /// `Idempotency-Key`
    public static let idempotencyKey: HeaderName = "Idempotency-Key"
    /// `If-Range`
    public static let ifRange: HeaderName = "If-Range"
    /// `Last-Event-ID`
    public static let lastEventID: HeaderName = "Last-Event-ID"
    /// `Last-Modified`
    public static let lastModified: HeaderName = "Last-Modified"
    /// `Location`
    public static let location: HeaderName = "Location"
    /// `Range`
    public static let range: HeaderName = "Range"
    /// `Retry-After`
    public static let retryAfter: HeaderName = "Retry-After"
    /// `Set-Cookie`
    public static let setCookie: HeaderName = "Set-Cookie"
    /// `Transfer-Encoding`
    public static let transferEncoding: HeaderName = "Transfer-Encoding"
    /// `User-Agent`
    public static let userAgent: HeaderName = "User-Agent"

    package static let webSocketProtocol: HeaderName = "Sec-WebSocket-Protocol"
}
