/// What app code depends on, so that a preview or a test can stand in for the network.
public protocol HTTPClient: Sendable {
    /// Sends the endpoint's request and decodes a 2xx reply. Failures are ``HTTPError``s.
    func send<Output>(_ endpoint: Endpoint<Output>) async throws -> Output
}

/// Something that turns a request into a response.
///
/// An engine makes exactly one exchange: it follows no redirect, retries nothing, decodes nothing and checks no
/// status.
public protocol Transport: Sendable {
    /// Returns as soon as the reply's head has arrived, whatever its status.
    func send(_ request: Request) async throws -> Response
}

/// A step that requests pass on their way out, and responses on their way back.
public protocol Middleware: Sendable {
    /// Answers `request`, calling `next` any number of times. The response's body has not been read yet.
    func intercept(_ request: Request, next: Next) async throws -> Response

    /// Where in the pipeline this runs; ``MiddlewareStage/hop`` by default.
    var stage: MiddlewareStage { get }

    /// Whether this decides by itself which origins get the headers that it adds, as a cookie jar does.
    ///
    /// By default it does not. Its headers then stay with the ``Request/originalOrigin``, as the client's own do.
    var isOriginAware: Bool { get }
}

extension Middleware {
    /// By default a middleware runs for each hop.
    public var stage: MiddlewareStage { .hop }

    /// By default a middleware's headers stay with the request's original origin.
    public var isOriginAware: Bool { false }
}
