import RunnelCore

extension Middleware where Self == BuiltInMiddleware {
    /// Passes a few lines to `write` for each request that goes out and for its reply's head, or its failure.
    ///
    /// Bodies are not logged, and secrets are hidden unless they are asked for.
    public static func logging(revealsSecrets: Bool = false, to write: @escaping @Sendable (String) -> Void) -> Self {
        Self(at: .wire, ExchangeLog(revealsSecrets: revealsSecrets, write: write).intercept)
    }
}

private struct ExchangeLog {
    let revealsSecrets: Bool
    let write: @Sendable (String) -> Void

    func intercept(_ request: Request, next: Next) async throws -> Response {
        log(
            "> ", "\(request.method) \(revealsSecrets ? request.target.text : request.target.description)",
            request.headers)
        do {
            let response = try await next(request)
            log("< ", response.head.statusLine, response.head.headers, answering: request)
            return response
        } catch {
            log("! ", error is CancellationError ? "Cancelled." : (error as? HTTPError)?.reason ?? "\(error)", [:])
            throw error
        }
    }

    private func log(_ mark: String, _ first: String, _ headers: Headers, answering request: Request? = nil) {
        let lines =
            [first]
            + headers.map { field in
                guard !revealsSecrets else { return "\(field.name): \(field.value)" }
                guard let request else { return field.description }
                return String(utf8: request.hidingSecrets(in: Data(field.description.utf8)))
            }
        write(lines.map { mark + ControlEscaper.escapeLine($0) }.joined(separator: "\n"))
    }
}

extension ResponseHead {
    package var statusLine: String { "\(version ?? "HTTP/1.1") \(status)" }
}
