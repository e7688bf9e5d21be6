/// The end of the pipeline, below all middleware: the rate limit, the engine and decompression.
///
/// They are one step because each async frame stays in the memory of a task that holds a stream open.
enum EngineStep {
    /// Hands a request to the engine, and again at once if its connection alone was at fault.
    static func send(_ request: Request, over transport: any Transport) async throws -> Response {
        try Task.checkCancellation()
        var request = request.paced()
        var replays = 0
        var mayHaveBeenSent = false
        while true {
            do {
                var response = try await transport.send(request)
                response.head.target = request.target
                response.head.headers.adoptMarks(of: request.headers)
                response.pace(for: request)
                if request.options.decompresses != false { response.decompress() }
                return response
            } catch HTTPError.transport(var failure) {
                mayHaveBeenSent = mayHaveBeenSent || failure.mayHaveBeenSent
                failure.mayHaveBeenSent = mayHaveBeenSent
                guard let replay = Call.replay(of: request, after: failure, replays: replays) else {
                    throw HTTPError.transport(failure)
                }
                request = replay
                replays += 1
            }
        }
    }
}
