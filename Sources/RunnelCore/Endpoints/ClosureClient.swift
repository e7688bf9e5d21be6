/// An ``HTTPClient`` that answers from a closure, for previews and view-model tests.
///
/// Replies are checked and decoded as real ones are. A request's `target.path` is the endpoint's path.
public struct ClosureClient: HTTPClient {
    private let client: Client

    /// Answers each request by `answer`.
    public init(_ answer: @escaping @Sendable (Request) async throws -> Response) {
        client = Client(baseURL: URL(string: "https://stub.invalid"), transport: ClosureTransport(answer))
    }

    /// Asks the closure, and decodes a 2xx reply.
    public func send<Output>(_ endpoint: Endpoint<Output>) async throws -> Output { try await client.send(endpoint) }
}
