import RunnelCore

extension Middleware where Self == BuiltInMiddleware {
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
    ) -> Self {
        var editor = Self(at: stage) { request, next in
            var edited = request
            try await edit(&edited)
            return try await next(edited)
        }
        editor.onlyEdits = true
        return editor
    }
}
