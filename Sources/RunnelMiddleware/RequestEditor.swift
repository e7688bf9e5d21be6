import RunnelCore

/// A middleware that only changes the request. Make one with `.editingRequests`.
public struct RequestEditor: Middleware {
    /// Where in the pipeline the closure runs.
    public let stage: MiddlewareStage

    fileprivate let edit: @Sendable (inout Request) async throws -> Void

    /// Passes on the edited request.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
        var edited = request
        try await edit(&edited)
        return try await next(edited)
    }
}

extension Middleware where Self == RequestEditor {
    /// Lets a closure change each request.
    ///
    /// ```swift
    /// let api = Client(middleware: [.editingRequests { $0.headers["X-Request-ID"] = UUID().uuidString }])
    /// ```
    ///
    /// A header that the closure adds stays with the request's original origin, like one of the client's own.
    ///
    /// - Parameters:
    ///   - stage: By default the closure runs once for a call. With `.hop` it runs again after each redirect, as signing
    ///     must.
    ///   - edit: Changes the request. What it throws ends the call.
    public static func editingRequests(
        at stage: MiddlewareStage = .call, _ edit: @escaping @Sendable (inout Request) async throws -> Void
    ) -> RequestEditor {
        RequestEditor(stage: stage, edit: edit)
    }
}
