/// Where a middleware runs. A client orders its middleware by stage, so that a cache or a shared exchange always sees
/// a request's credentials, whatever the order in which they were listed.
public struct MiddlewareStage: Comparable, Sendable {
    private let depth: Int

    /// Once for a whole call, around its redirects, as retries do.
    public static let call: MiddlewareStage = MiddlewareStage(depth: 0)
    static let redirects: MiddlewareStage = MiddlewareStage(depth: 1)
    /// For each hop, before cookies, deduplication and the cache, as credentials do.
    public static let hop: MiddlewareStage = MiddlewareStage(depth: 2)
    package static let cookies: MiddlewareStage = MiddlewareStage(depth: 3)
    package static let deduplication: MiddlewareStage = MiddlewareStage(depth: 4)
    package static let cache: MiddlewareStage = MiddlewareStage(depth: 5)
    /// For each exchange that really goes out, as logging does.
    public static let wire: MiddlewareStage = MiddlewareStage(depth: 6)

    /// Whether `left` is further out.
    public static func < (left: MiddlewareStage, right: MiddlewareStage) -> Bool { left.depth < right.depth }
}

/// The rest of the pipeline, called like a function.
public struct Next: Sendable {
    private final class Pipeline: Sendable {
        let steps: [any Middleware]
        let client: Client
        /// As the first step got it.
        let request: Request

        init(steps: [any Middleware], client: Client, request: Request) {
            self.steps = steps
            self.client = client
            self.request = request
        }
    }

    private let pipeline: Pipeline
    private var index: Int = 0
    /// The request that the calling middleware was given, if that is for an origin which must not get its credentials.
    private var foreign: Indirect<Request>?

    package init(_ steps: [any Middleware], of client: Client, for request: Request) {
        pipeline = Pipeline(steps: steps, client: client, request: request)
    }

    /// The client's clock, for a middleware that waits.
    public var clock: any Clock<Duration> { pipeline.client.clock }

    /// Passes `request` on.
    public func callAsFunction(_ request: Request) async throws -> Response {
        var request = request
        // A step may have made a request anew, which must not pass for one that the caller sent to its origin.
        if request.call.originalOrigin == nil { request.continueCall(of: pipeline.request) }
        if let foreign { request.revertBoundHeaders(to: foreign.value) }
        if request.call.isAnonymous, request.target.scheme == "http" { request.headers.removeBoundFields() }
        try request.encodeBody()
        var response: Response
        if index < pipeline.steps.count {
            var rest = self
            rest.index += 1
            rest.foreign = pipeline.steps[index].isOriginAware || request.mayCarryCredentials ? nil : Indirect(request)
            response = try await pipeline.steps[index].intercept(request, next: rest)
        } else {
            response = try await EngineStep.send(request, over: pipeline.client.transport)
        }
        // Done at every step, since any middleware may answer by itself.
        response.head.associate(with: request)
        return response
    }

    /// A request of a middleware's own, with the client's base URL, headers and options.
    package func prepared(_ request: Request) throws -> Request {
        try pipeline.client.prepared(pipeline.client.located(request))
    }
}

extension Request {
    @inline(never)
    fileprivate mutating func continueCall(of first: Request) { call = first.call }
}

extension ResponseHead {
    @inline(never)
    package mutating func associate(with request: Request) {
        coding = request.call.coding
        if sent == nil { sent = SentRequest(request) }
    }
}
