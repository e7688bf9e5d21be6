/// What app code depends on, so that a preview or a test can stand in for the network.
public protocol HTTPClient: Sendable {
    /// Sends the endpoint's request and decodes a 2xx reply. Failures are ``HTTPError``s.
    func send<Output>(_ endpoint: Endpoint<Output>) async throws -> Output
}

/// Something that turns a request into a response.
///
/// An engine makes exactly one exchange: it follows no redirect, retries nothing, decodes nothing and checks no
/// status. A ``Client`` is a transport too, so every feature can run on top of its whole pipeline.
public protocol Transport: Sendable {
    /// Returns as soon as the reply's head has arrived, whatever its status.
    func send(_ request: Request) async throws -> Response
}

/// A step that requests pass on their way out, and responses on their way back.
public protocol Middleware: Sendable {
    /// Answers `request`, calling `next` any number of times. The response's body has not been read yet.
    func intercept(_ request: Request, next: Next) async throws -> Response

    /// Whether this runs once around a whole chain of redirects, as a retry does. By default it runs for each hop.
    var wrapsRedirects: Bool { get }
}

extension Middleware {
    /// By default a middleware runs for each hop.
    public var wrapsRedirects: Bool { false }
}

/// The rest of the pipeline, called like a function.
public struct Next: Sendable {
    private let steps: ArraySlice<any Middleware>
    private let transport: any Transport

    /// Ends the pipeline at `transport`, for testing a middleware alone.
    public init(_ transport: any Transport) { self.init(steps: [], transport: transport) }

    init(steps: ArraySlice<any Middleware>, transport: any Transport) {
        self.steps = steps
        self.transport = transport
    }

    /// Passes `request` on.
    public func callAsFunction(_ request: Request) async throws -> Response {
        guard let step = steps.first else { return try await transport.send(request) }
        return try await step.intercept(request, next: Next(steps: steps.dropFirst(), transport: transport))
    }
}
