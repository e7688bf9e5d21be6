/// One HTTP request, as a value.
public struct Request: Sendable {
    /// The method.
    public var method: HTTPMethod
    /// An absolute URL, or a path that a ``Client`` joins to its base URL.
    public var target: Target {
        _read { yield storedTarget.value }
        _modify { yield &storedTarget.value }
    }
    private var storedTarget: Indirect<Target>
    /// The headers. The engine writes `Host` and `Content-Length`.
    public var headers: Headers
    /// The body, if any.
    public var body: RequestBody? {
        _read { yield storedBody.value }
        _modify { yield &storedBody.value }
    }
    private var storedBody: Indirect<RequestBody?>
    /// Limits and policies for this request alone.
    public var options: RequestOptions {
        // Not `_read`: in a debug build, Swift 6.3 copies a large field such as `retry` after freeing what was yielded.
        get { storedOptions.value }
        _modify { yield &storedOptions.value }
    }
    private var storedOptions: Indirect<RequestOptions>
    package var call: CallState {
        get { storedCall.value }
        _modify { yield &storedCall.value }
    }
    private var storedCall: Indirect<CallState> = Self.newCall

    /// Makes a request for an absolute URL or a path.
    public init(
        method: HTTPMethod = .get, _ target: String, query: QueryItems = [:], headers: Headers = [:],
        body: RequestBody? = nil, options: RequestOptions = RequestOptions()
    ) {
        self.method = method
        storedTarget = Indirect(Target(target).adding(query))
        self.headers = headers
        storedBody = Indirect(body)
        storedOptions = Indirect(options)
    }

    /// Makes a `GET` request.
    package init(_ target: Target) {
        method = .get
        storedTarget = Indirect(target)
        headers = [:]
        storedBody = Self.noBody
        storedOptions = Self.defaultOptions
    }

    // Shared, so that each request of a long list allocates only its target.
    private static let noBody: Indirect<RequestBody?> = Indirect(nil)
    private static let defaultOptions = Indirect(RequestOptions())
    private static let newCall = Indirect(CallState())

    /// Makes a `GET` request, and lets `build` change it.
    public init(_ target: String, build: (inout Request) throws -> Void) rethrows {
        self.init(target)
        try build(&self)
    }
}

extension Request {
    /// Whether the server would treat a second copy like the first.
    package var isIdempotent: Bool { method.isIdempotent || headers.contains(.idempotencyKey) }

    /// Whether a header such as `If-None-Match` makes the answer depend on what the caller has already.
    package var isConditional: Bool { headers.contains { $0.name.lowercased.hasPrefix("if-") } }

    package var isReplayable: Bool { body?.isReplayable ?? true }

    /// Throws unless the request can go on the wire as it is. Every engine starts with this.
    package func validate() throws {
        try target.validate()
        if let scheme = options.requiredScheme, target.scheme != scheme {
            throw HTTPError.invalidRequest("Only \(scheme) is allowed, and \(target) does not use it.")
        }
        try headers.validate()
        guard method.name.isToken else {
            throw HTTPError.invalidRequest("\(method.name.debugDescription) is not a valid method.")
        }
        guard method != .head || body == nil else {
            throw HTTPError.invalidRequest("A HEAD request cannot have a body.")
        }
        guard !headers.contains(.contentLength) || headers.contentLength == (body == nil ? 0 : body?.length) else {
            throw HTTPError.invalidRequest("The Content-Length header is not the length of the body.")
        }
    }
}

extension Request: CustomStringConvertible {
    /// The method and target, with secrets left out.
    public var description: String { "\(method) \(target)" }
}
