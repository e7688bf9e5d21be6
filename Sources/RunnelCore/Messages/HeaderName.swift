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
    package static let acceptEncoding: HeaderName = "Accept-Encoding"
    /// `Authorization`
    public static let authorization: HeaderName = "Authorization"
    package static let cacheControl: HeaderName = "Cache-Control"
    package static let contentDisposition: HeaderName = "Content-Disposition"
    package static let contentEncoding: HeaderName = "Content-Encoding"
    /// `Content-Length`
    public static let contentLength: HeaderName = "Content-Length"
    package static let contentRange: HeaderName = "Content-Range"
    /// `Content-Type`
    public static let contentType: HeaderName = "Content-Type"
    package static let cookie: HeaderName = "Cookie"
    package static let date: HeaderName = "Date"
    /// `ETag`
    public static let eTag: HeaderName = "ETag"
    package static let host: HeaderName = "Host"
    /// `Idempotency-Key`
    public static let idempotencyKey: HeaderName = "Idempotency-Key"
    package static let ifRange: HeaderName = "If-Range"
    /// `Last-Event-ID`
    public static let lastEventID: HeaderName = "Last-Event-ID"
    /// `Last-Modified`
    public static let lastModified: HeaderName = "Last-Modified"
    /// `Location`
    public static let location: HeaderName = "Location"
    /// `Range`
    public static let range: HeaderName = "Range"
    package static let retryAfter: HeaderName = "Retry-After"
    package static let setCookie: HeaderName = "Set-Cookie"
    package static let transferEncoding: HeaderName = "Transfer-Encoding"
    /// `User-Agent`
    public static let userAgent: HeaderName = "User-Agent"

    package static let webSocketProtocol: HeaderName = "Sec-WebSocket-Protocol"
}
