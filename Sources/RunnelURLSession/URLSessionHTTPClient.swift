import Foundation
import RunnelCore

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// An `HTTPClient` over a `URLSession` of yours, which may have a `URLProtocol` stub.
public struct URLSessionHTTPClient: HTTPClient {
    /// The pipeline behind ``send(_:)``, for its other calls and settings.
    public var client: Client

    /// Wraps `session` in a `Client`.
    public init(session: URLSession = .shared, baseURL: URL? = nil, middleware: [any Middleware] = []) {
        client = Client(baseURL: baseURL, middleware: middleware, transport: URLSessionTransport(session: session))
    }

    /// Sends the endpoint's request and decodes a 2xx reply.
    public func send<Output>(_ endpoint: Endpoint<Output>) async throws -> Output {
        try await client.send(endpoint)
    }
}
