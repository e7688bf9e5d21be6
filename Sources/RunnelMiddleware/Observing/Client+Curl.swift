import RunnelCore

extension Client {
    /// A curl command, quoted for `sh`, that sends what this client would. Nothing is sent, but credentials and
    /// cookies are looked up. Secrets and query values are redacted unless `revealsSecrets`.
    public func curlCommand(for request: Request, revealsSecrets: Bool = false) async throws -> String {
        try await curlCommand(for: request, adding: CurlAdditions(), revealsSecrets: revealsSecrets)
    }

    package func curlCommand(for request: Request, adding additions: CurlAdditions, revealsSecrets: Bool) async throws
        -> String
    {
        var dry = self
        dry.transport = ClosureTransport { throw Caught(request: $0) }
        // Other middleware might wait, retry, log or answer from a cache.
        let editors = middleware.filter {
            ($0 as? BuiltInMiddleware)?.onlyEdits == true || (.hop ... .cookies).contains($0.stage)
        }
        let steps = editors.sorted { $0.stage < $1.stage }
        var final = try prepared(located(request))
        do {
            _ = try await Next(steps, of: dry, for: final)(final)
        } catch let caught as Caught {
            final = caught.request
        }
        var additions = additions
        let engine = (transport as? any CurlDescribable)?.curlArguments(revealsSecrets: revealsSecrets) ?? []
        additions.flags = engine + additions.flags
        return CurlCommand(request: final, additions: additions, revealsSecrets: revealsSecrets).text
    }

    private struct Caught: Error {
        let request: Request
    }
}

extension ResponseHead {
    /// A curl command, quoted for `sh`, for the request that got this response.
    ///
    /// ```swift
    /// let response = try await Request.delete("https://api.example.com/items/7").response()
    /// if response.status.isClientError { print(response.head.curlCommand() ?? "") }
    /// ```
    ///
    /// After a redirect it describes the last request. It leaves out the engine's settings, such as a proxy. A body that
    /// was streamed, or has more than 64 KiB, is not kept, so the command reads it from standard input.
    ///
    /// - Parameter revealsSecrets: Whether credentials and the query's values are shown. By default they are redacted.
    ///   The body is always shown as it is.
    /// - Returns: The command, or `nil` if this response did not come from a client.
    public func curlCommand(revealsSecrets: Bool = false) -> String? {
        sent.map { CurlCommand(request: $0.request, additions: CurlAdditions(), revealsSecrets: revealsSecrets).text }
    }
}
