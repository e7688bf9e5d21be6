/// What `.retry()`, `.bearer(_:)`, `.logging(to:)` and their like return.
public struct BuiltInMiddleware: Middleware {
    /// Where in the pipeline this runs.
    public let stage: MiddlewareStage
    /// Whether this decides by itself which origins get the headers that it adds.
    public let isOriginAware: Bool
    /// Whether all that it does is change the request.
    package var onlyEdits: Bool = false
    package var isSteady: Bool = false

    private let body: @Sendable (Request, Next) async throws -> Response

    package init(
        at stage: MiddlewareStage, isOriginAware: Bool = false,
        _ body: @escaping @Sendable (Request, Next) async throws -> Response
    ) {
        self.stage = stage
        self.isOriginAware = isOriginAware
        self.body = body
    }

    /// Answers `request`.
    public func intercept(_ request: Request, next: Next) async throws -> Response { try await body(request, next) }
}
