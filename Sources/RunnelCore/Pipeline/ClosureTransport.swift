package struct ClosureTransport: Transport {
    private let answer: @Sendable (Request) async throws -> Response

    package init(_ answer: @escaping @Sendable (Request) async throws -> Response) { self.answer = answer }

    package func send(_ request: Request) async throws -> Response { try await answer(request) }
}
