/// A whole reply in memory, of any status.
public struct RawResponse: Sendable {
    /// The status, the headers and the metrics.
    public var head: ResponseHead
    /// The body.
    public var data: Data

    /// Makes a reply from its parts.
    public init(head: ResponseHead = ResponseHead(), data: Data = Data()) {
        self.head = head
        self.data = data
    }

    /// The status code.
    public var status: HTTPStatus { head.status }
    /// The headers.
    public var headers: Headers { head.headers }
    /// How long each phase took.
    public var metrics: Metrics { head.metrics }

    /// The body as UTF-8.
    public var text: String { String(utf8: data) }

    /// This reply if it is a success; otherwise ``HTTPError/server(_:)`` is thrown.
    ///
    /// A success has a 2xx status, and is not a sign-in page that a write was redirected to.
    public func validated() throws -> RawResponse {
        guard head.isAccepted else { throw HTTPError.server(ServerFailure(head: head, body: data)) }
        return self
    }

    /// Decodes the body as JSON, whatever the status.
    public func decode<Value: Decodable>(as type: Value.Type, coding: JSONCoding? = nil) throws -> Value {
        try (coding ?? head.coding).decode(type, from: data)
    }
}

/// A type that makes itself from a successful reply, headers and all.
public protocol ResponseDecodable: Sendable {
    /// Reads `response`. What this throws becomes ``HTTPError/decoding(_:)``.
    init(response: RawResponse) throws
}

extension Response {
    package init(_ whole: RawResponse) { self.init(head: whole.head, body: ResponseBody(whole.data)) }

    package func collected(for request: Request) async throws -> RawResponse {
        RawResponse(head: head, data: try await body.collect(upTo: request.options.bodyLimit))
    }
}
