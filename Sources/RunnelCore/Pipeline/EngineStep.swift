/// The end of the pipeline, below all middleware: the rate limit, the engine and decompression.
///
/// They are one step because each async frame stays in the memory of a task that holds a stream open.
enum EngineStep {
    /// Hands a request to the engine, and once more if a kept connection turns out to be dead.
    static func send(_ request: Request, over transport: any Transport) async throws -> Response {
        try Task.checkCancellation()
        var request: Request = request.paced()
        var response: Response
        do {
            response = try await transport.send(request)
        } catch  where mayReplay(request, after: error) {
            request.options.needsFreshConnection = true
            response = try await transport.send(request)
        }
        response.head.target = request.target
        response.pace(for: request)
        if request.options.decompresses != false { response.decompress() }
        return response
    }

    private static func mayReplay(_ request: Request, after error: any Error) -> Bool {
        guard case .transport(let failure) = error as? HTTPError else { return false }
        return failure.isStaleConnection && request.options.replaysOnStaleConnection && request.isIdempotent
            && request.isReplayable
    }
}
