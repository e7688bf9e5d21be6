import RunnelCore

extension Client {
    /// A curl command, quoted for `sh`, that sends what this client would. Nothing is sent, but credentials and
    /// cookies are looked up. Secrets and query values are redacted unless `revealsSecrets`.
    public func curlCommand(for request: Request, revealsSecrets: Bool = false) async throws -> String {
        try await curlCommand(for: request, adding: [], revealsSecrets: revealsSecrets)
    }

    package func curlCommand(for request: Request, adding flags: [String], revealsSecrets: Bool) async throws -> String
    {
        var dry: Client = self
        dry.transport = Interceptor()
        let steps: [any Middleware] = middleware.filter { (.hop ... .cookies).contains($0.stage) }.sorted {
            $0.stage < $1.stage
        }
        var final: Request = try prepared(located(request))
        do {
            _ = try await Next(steps, of: dry)(final)
        } catch let caught as Interceptor.Caught {
            final = caught.request
        }
        let engine: [String] = (transport as? any CurlDescribable)?.curlArguments(revealsSecrets: revealsSecrets) ?? []
        return CurlCommand(request: final, extraArguments: engine + flags, revealsSecrets: revealsSecrets).text
    }

    private struct Interceptor: Transport {
        struct Caught: Error {
            let request: Request
        }

        func send(_ request: Request) throws -> Response { throw Caught(request: request) }
    }
}
