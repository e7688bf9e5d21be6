/// The last step: hands a request to the engine, and once more if a kept connection turns out to be dead.
struct EngineStep: Middleware {
    func intercept(_ request: Request, next: Next) async throws -> Response {
        try Task.checkCancellation()
        if request.options.purpose == .upgrade, let engine = next.transport as? any DuplexTransport {
            return try await UpgradeHandshake(request).perform(over: engine)
        }
        var response: Response
        do {
            response = try await next(request)
        } catch HTTPError.transport(let failure)
            where failure.isStaleConnection && request.options.replaysOnStaleConnection && request.isIdempotent
            && request.isReplayable
        {
            var again: Request = request
            again.options.needsFreshConnection = true
            response = try await next(again)
        }
        response.head.target = request.target
        return response
    }
}
