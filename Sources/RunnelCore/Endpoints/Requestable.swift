/// One request, declared as a type. Only ``path`` is required.
///
/// Swift ignores a member whose type is not the one that the protocol asks for. So ``request`` looks for a stored
/// `headers`, `query` or `method` of another type. It converts `[String: String]`, and `[URLQueryItem]` for the query, and
/// throws for anything else. It cannot see a computed property, so give those the types below.
public protocol Requestable: Sendable {
    /// The type of the JSON body.
    associatedtype Body: Encodable & Sendable = Never
    /// `JSONCoding`, for a type that has its own.
    associatedtype Coding = JSONCoding?

    /// A path under the client's base URL, or an absolute URL.
    var path: String { get }
    /// The method; GET by default, and POST with a body.
    var method: HTTPMethod { get }
    /// The query; none by default.
    var query: QueryItems { get }
    /// The headers; none by default.
    var headers: Headers { get }
    /// The body, which is sent as JSON; none by default, or when it is `nil`.
    var body: Body { get throws }
    /// The ``JSONCoding`` for the body and for the reply; the client's by default.
    var coding: Coding { get }
}

extension Requestable {
    /// GET, or POST if there is a type of body.
    public var method: HTTPMethod { Self.defaultMethod }
    /// No query.
    public var query: QueryItems { [:] }
    /// No headers.
    public var headers: Headers { [:] }

    private static var defaultMethod: HTTPMethod { Body.self == Never.self ? .get : .post }

    /// The request to send.
    public var request: Request {
        get throws {
            var method = method
            var query = query
            var headers = headers
            // A default value may mean that the type's own member has been ignored.
            let stored = StoredMembers(of: self)
            if method == Self.defaultMethod { method = try stored.method() ?? method }
            if query.isEmpty { query = try stored.query() ?? query }
            if headers.isEmpty { headers = try stored.headers() ?? headers }

            var request = Request(method: method, path, query: query, headers: headers)
            guard Body.self != Never.self, case let body = try body, !(body as Any is Never?) else { return request }
            request.body = try .json(body, coding: coding as? JSONCoding)
            return request
        }
    }
}

extension Requestable where Coding == JSONCoding? {
    /// None, so the client's is used.
    public var coding: JSONCoding? { nil }
}

extension Requestable where Body == Never {
    /// There is no body, so reading it throws.
    public var body: Never {
        get throws { throw HTTPError.invalidRequest("This request has no body.") }
    }
}

/// A ``Requestable`` with the way to decode its reply.
public struct Resource<Output>: Sendable {
    private let make: @Sendable () throws -> Endpoint<Output>

    /// Decodes the reply by a closure.
    public init(_ source: some Requestable, decode: @escaping @Sendable (RawResponse) throws -> Output) {
        make = { Endpoint(try source.request) { try decode(RawResponse(head: $1, data: $0)) } }
    }

    /// Decodes the reply as JSON, with the request's coders.
    public init(_ source: some Requestable, as type: Output.Type = Output.self) where Output: Decodable & Sendable {
        make = { Endpoint(try source.request, coding: source.coding as? JSONCoding) }
    }

    /// Ignores the reply's body.
    public init(_ source: some Requestable) where Output == Void {
        self.init(source) { _ in }
    }

    /// The endpoint to send.
    public var endpoint: Endpoint<Output> {
        get throws { try make() }
    }
}

extension HTTPClient {
    /// Sends the resource's endpoint.
    public func send<Output>(_ resource: Resource<Output>) async throws -> Output { try await send(resource.endpoint) }
}
