import RunnelCore

/// A request as the loopback server received it.
public struct RecordedRequest: Sendable {
    /// Its place among the server's requests, from 0.
    public let index: Int
    /// The number of its connection, from 0.
    public let connection: Int
    /// The method.
    public let method: HTTPMethod
    /// The path and query, byte for byte.
    public let target: String
    /// The headers, in order.
    public let headers: Headers
    /// The body, up to the server's `recordedBodyLimit`.
    public internal(set) var body: Data = Data()
    /// The size of all of the body that was read.
    public internal(set) var bodySize: Int64 = 0
    /// Whether the body arrived to its end.
    public internal(set) var isComplete: Bool = false

    /// The target without its query.
    public var path: String { target.cut(at: "?").before }

    /// The body as UTF-8.
    public var text: String { String(utf8: body) }
}
