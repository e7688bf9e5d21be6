/// The end of the pipeline, below all middleware: the rate limit, the engine and decompression.
///
/// They are one step because each async frame stays in the memory of a task that holds a stream open. For the same
/// reason its helpers are not inlined.
enum EngineStep {
    /// Hands a request to the engine, and again at once if its connection alone was at fault.
    static func send(_ request: Request, over transport: any Transport) async throws -> Response {
        try Task.checkCancellation()
        let request = request.paced()
        let response: Response
        do {
            response = try await transport.send(request)
        } catch {
            response = try await replay(request, after: error, over: transport)
        }
        return finish(response, to: request)
    }

    @inline(never)
    private static func replay(_ first: Request, after firstError: any Error, over transport: any Transport)
        async throws -> Response
    {
        var request = first
        var error = firstError
        var mayHaveBeenSent = false
        var replays = 0
        while case .transport(var failure) = error as? HTTPError {
            mayHaveBeenSent = mayHaveBeenSent || failure.mayHaveBeenSent
            failure.mayHaveBeenSent = mayHaveBeenSent
            guard let replay = Call.replay(of: request, after: failure, replays: replays) else {
                throw HTTPError.transport(failure)
            }
            request = replay
            replays += 1
            do {
                return try await transport.send(request)
            } catch let next {
                error = next
            }
        }
        throw error
    }

    @inline(never)
    private static func finish(_ raw: Response, to request: Request) -> Response {
        var response = raw
        response.head.target = request.target
        response.head.headers.adoptMarks(of: request.headers)
        response.pace(for: request)
        if request.options.decompresses != false { response.decompress() }
        return response
    }
}
