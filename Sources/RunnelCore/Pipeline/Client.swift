/// An HTTP client: a base URL, default headers and middleware over an engine. It follows redirects and decompresses
/// replies.
///
/// ```swift
/// let api = Client(baseURL: URL(string: "https://example.com/v1"), middleware: [.retry()])
/// let user: User = try await api.send(.get("/users/1"))
/// ```
///
/// It is a value. Copies share the engine and its connections, so to vary a client, change a copy.
public struct Client: Sendable {
    /// The URL that paths are joined to.
    public var baseURL: URL?
    /// Headers for requests that lack them. Those that do more than describe a request go only to the base URL's origin.
    public var headers: Headers
    /// The middleware. It runs by ``Middleware/stage``, and within a stage outermost first.
    public var middleware: [any Middleware]
    /// Limits and policies for requests that set none.
    public var options: RequestOptions {
        get { storedOptions.value }
        _modify { yield &storedOptions.value }
    }
    private var storedOptions: Indirect<RequestOptions>
    /// The engine.
    public var transport: any Transport
    /// The clock for waits between tries and for the total time limit.
    public var clock: any Clock<Duration> = ContinuousClock()
    /// The JSON encoder and decoder for bodies, replies, typed streams and WebSockets. A call's own `coding:` wins.
    ///
    /// ```swift
    /// var api = Client(baseURL: URL(string: "https://api.example.com"))
    /// api.coding = .snakeCase
    /// let user: User = try await api.send(.post("/users", body: .json(newUser)))
    /// ```
    public var coding: JSONCoding = .standard

    /// Makes a client over an engine. `RunnelKit` adds an initialiser that picks the platform's engine.
    ///
    /// - Parameters:
    ///   - baseURL: The URL that relative paths are added to.
    ///   - headers: Headers for every request. A request's own header with the same name wins.
    ///   - middleware: Policies such as retrying and credentials. They are sorted by their stage.
    ///   - options: Timeouts and limits for every request. A request's own options win.
    ///   - transport: The engine that sends each request.
    public init(
        baseURL: URL? = nil, headers: Headers = [:], middleware: [any Middleware] = [],
        options: RequestOptions = RequestOptions(), transport: any Transport
    ) {
        self.baseURL = baseURL
        self.headers = headers
        self.middleware = middleware
        storedOptions = Indirect(options)
        self.transport = transport
    }

    /// Sends `request`, and reads the whole body into memory.
    ///
    /// - Parameter request: What to send. Its `maxBodySize` limits the body.
    /// - Returns: The decompressed body, and the status and headers.
    /// - Throws: ``HTTPError/server(_:)`` for a status other than 2xx, and ``HTTPError/transport(_:)`` if no complete
    ///   reply arrives.
    public func data(for request: Request) async throws -> (data: Data, head: ResponseHead) {
        let stopwatch = Stopwatch(clock)
        let request = located(request)
        var response = try await respond(to: request).successful(for: request)
        let data = try await response.body.collect(upTo: request.options.bodyLimit)
        response.head.metrics.total = stopwatch.elapsed
        return (data, response.head)
    }

    /// Sends `request`, and reads the whole reply into memory, whatever its status.
    ///
    /// - Parameter request: What to send.
    /// - Returns: The reply, which you check and decode as a separate step.
    /// - Throws: ``HTTPError/transport(_:)`` if no complete reply arrives.
    public func response(for request: Request) async throws -> RawResponse {
        let stopwatch = Stopwatch(clock)
        let request = located(request)
        var whole = try await respond(to: request).collected(for: request)
        whole.head.metrics.total = stopwatch.elapsed
        return whole
    }

    /// Sends `request`, and returns as soon as the headers have arrived.
    ///
    /// ```swift
    /// for try await chunk in try await api.bytes(for: .get("/export")).bytes {
    ///     print(chunk.count)
    /// }
    /// ```
    ///
    /// - Parameter request: What to send.
    /// - Returns: The body as a sequence of chunks that can be read once, and the status and headers.
    /// - Throws: ``HTTPError/server(_:)`` for a status other than 2xx, and ``HTTPError/transport(_:)`` if no reply
    ///   arrives.
    public func bytes(for request: Request) async throws -> (bytes: ResponseBody, head: ResponseHead) {
        let request = located(
            request, for: request.call.purpose == .collected ? .stream : request.call.purpose)
        let response = try await respond(to: request).successful(for: request)
        return (response.body, response.head)
    }

    /// Sends `request`, and returns as soon as the headers have arrived, whatever the status.
    ///
    /// - Parameter request: What to send.
    /// - Returns: The reply, whose status you must check, and whose body can be read once.
    /// - Throws: ``HTTPError/transport(_:)`` if no reply arrives.
    public func sendUnchecked(_ request: Request) async throws -> Response {
        try await respond(to: located(request))
    }

    /// `request` with the base URL and the default options applied, which features need to know before they send.
    package func located(_ request: Request, for purpose: CallState.Purpose? = nil) -> Request {
        var request = request
        request.call.purpose = purpose ?? request.call.purpose
        if let base { request.target = request.target.joined(to: base) }
        request.options.fill(from: options)
        // A client's policy must not pull its streams into the cache.
        if request.call.purpose == .collected, request.options.cachePolicy == nil {
            request.options.cachePolicy = options.cachePolicy
        }
        request.call.coding = coding
        request.headers.adoptMarks(of: headers)
        return request
    }

    /// A located request as the first middleware gets it.
    package func prepared(_ request: Request) throws -> Request {
        var request = request
        guard baseURL == nil || request.target.scheme != nil else {
            throw HTTPError.invalidRequest("The base URL does not start with http:// or https://.")
        }
        try request.encodeBody()
        request.moveUserInfoToHeader()
        request.call.originalOrigin = base?.origin ?? request.call.originalOrigin ?? request.target.origin
        // Only now, since the options of a job come between the request's policy and the client's.
        if request.options.retry == nil {
            request.options.retry = options.retry
            request.options.retryLimit = request.options.retryLimit ?? options.retryLimit
        }
        var defaults = headers
        if !defaults.isEmpty, !request.mayCarryCredentials {
            defaults.adoptMarks(of: request.headers)
            defaults.removeBoundFields()
        }
        defaults.fill(from: [
            .userAgent: "runnel/\(runnelVersion)", .accept: request.call.accepted?.description ?? "*/*",
        ])
        // A range of compressed bytes could not be decoded.
        let wantsStoredBytes = request.options.decompresses == false || request.headers.contains(.range)
        defaults.fill(from: [.acceptEncoding: wantsStoredBytes ? "identity" : "gzip, deflate"])
        if let type = request.body?.contentType { defaults.fill(from: [.contentType: type.description]) }
        defaults.remove(where: request.options.omittedHeaders.contains)
        request.headers.fill(from: defaults)
        // A caller may have copied them from a reply.
        request.headers.isOfReply = false
        try request.validate()
        return request
    }

    private var base: Target? { baseURL.map { Target($0.absoluteString).overHTTP } }

    private func respond(to request: Request) async throws -> Response {
        var request = try prepared(request)
        request.startDeadline(on: clock)
        return try await Next(steps(for: request), of: self, for: request)(request)
    }

    private func steps(for request: Request) -> [any Middleware] {
        var steps = middleware + [RedirectStep()]
        // A middleware may give the request a policy too.
        if request.options.retryPolicy(else: nil) != nil || !middleware.isEmpty {
            steps.append(RetryMiddleware(fallback: nil))
        }
        return steps.sorted { $0.stage < $1.stage }
    }
}

extension Client: HTTPClient {
    /// Sends the endpoint's request, and decodes the reply.
    ///
    /// ```swift
    /// let created: Item = try await api.send(.post("/items", body: .json(newItem)))
    /// ```
    ///
    /// - Parameter endpoint: The request, and the type to decode.
    /// - Returns: The decoded body.
    /// - Throws: ``HTTPError/server(_:)`` for a status other than 2xx, ``HTTPError/transport(_:)`` if no complete reply
    ///   arrives, and ``HTTPError/decoding(_:)`` if the body does not decode.
    public func send<Output>(_ endpoint: Endpoint<Output>) async throws -> Output {
        let (data, head): (Data, ResponseHead) = try await data(for: endpoint.request)
        return try endpoint.decode(data, head: head)
    }
}

extension Request {
    /// Encodes a JSON body with the client's coding, unless it has been encoded.
    @inline(never)
    package mutating func encodeBody() throws {
        if body?.isEncoded == false { body = try body?.encoded(by: call.coding) }
    }
}
