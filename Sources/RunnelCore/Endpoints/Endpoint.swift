/// One call of an API: what to send, and how its reply becomes an `Output`.
///
/// A `Decodable` output is read as JSON. An optional one is `nil` for an empty body, `Data` is the body as it
/// came, and `Void` ignores the body.
public struct Endpoint<Output>: Sendable {
    /// The method.
    public var method: HTTPMethod
    /// A path under the client's base URL, or an absolute URL.
    public var path: String
    /// Items added to the query.
    public var query: QueryItems
    /// Headers, which take the place of the client's of the same name.
    public var headers: Headers
    /// The body, if any.
    public var body: RequestBody?
    /// Limits and policies for this call alone.
    public var options: RequestOptions = RequestOptions()

    private var call: CallState = CallState()
    private let decoder: @Sendable (Data, ResponseHead) throws -> Output

    /// Makes an endpoint that decodes its reply by a closure.
    public init(
        method: HTTPMethod = .get, path: String, query: QueryItems = [:], headers: Headers = [:],
        body: RequestBody? = nil, decode: @escaping @Sendable (Data, ResponseHead) throws -> Output
    ) {
        self.method = method
        self.path = path
        self.query = query
        self.headers = headers
        self.body = body
        decoder = decode
    }

    /// Makes an endpoint of a request, which decodes its reply by a closure.
    public init(_ request: Request, decode: @escaping @Sendable (Data, ResponseHead) throws -> Output) {
        self.init(
            method: request.method, path: request.target.text, headers: request.headers, body: request.body,
            decode: decode)
        options = request.options
        call = request.call
    }

    /// The request to send.
    public var request: Request {
        var request = Request(
            method: method, path, query: query, headers: headers, body: body, options: options)
        request.call = call
        return request
    }

    /// Turns a successful reply into the output. Whatever the closure throws becomes ``HTTPError/decoding(_:)``.
    public func decode(_ body: Data, head: ResponseHead = ResponseHead()) throws -> Output {
        do {
            return try decoder(body, head)
        } catch let error as HTTPError {
            throw error
        } catch {
            throw HTTPError.decoding(DecodingFailure(error, body: body))
        }
    }
}

extension Endpoint where Output: Decodable & Sendable {
    /// Makes an endpoint whose reply is JSON, or raw `Data`.
    public init(
        method: HTTPMethod = .get, path: String, query: QueryItems = [:], headers: Headers = [:],
        body: RequestBody? = nil, coding: JSONCoding? = nil
    ) {
        self.init(Request(path), coding: coding)
        self.method = method
        self.path = path
        self.query = query
        self.headers = headers
        self.body = body
    }

    /// Makes an endpoint of a request whose reply is JSON, or raw `Data`.
    public init(_ request: Request, coding: JSONCoding? = nil) {
        let isRaw = Output.self == Data.self || Output.self == Data?.self
        self.init(request) { data, head in
            if let type = Output.self as? any ResponseDecodable.Type,
                let own = try type.init(response: RawResponse(head: head, data: data)) as? Output
            {
                return own
            }
            if data.isEmpty, let nothing = Optional<Never>.none as? Output { return nothing }
            if isRaw, let raw = data as? Output { return raw }
            return try (coding ?? head.coding).decode(Output.self, from: data)
        }
        call.accepted = isRaw ? nil : .json
    }
}

extension Endpoint where Output: ResponseDecodable {
    /// Makes an endpoint of a request whose output decodes itself.
    @_disfavoredOverload
    public init(_ request: Request) {
        self.init(request) { try Output(response: RawResponse(head: $1, data: $0)) }
    }
}

extension Endpoint where Output == Void {
    /// Makes an endpoint whose reply has nothing to read, as after a 201 or a 204.
    public init(
        method: HTTPMethod = .get, path: String, query: QueryItems = [:], headers: Headers = [:],
        body: RequestBody? = nil
    ) {
        self.init(method: method, path: path, query: query, headers: headers, body: body) { _, _ in }
    }
}
