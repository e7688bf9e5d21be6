import RunnelCore

/// Describes each exchange that goes out: its request, and then its reply's head or its failure. Bodies are not logged.
public struct LoggingMiddleware: Middleware {
    /// For each exchange that really goes out.
    public let stage: MiddlewareStage = .wire

    fileprivate let revealsSecrets: Bool
    fileprivate let write: @Sendable (String) -> Void

    /// Logs the exchange.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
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
                return String(utf8: request.headers.hidingSecrets(in: Data(field.description.utf8)))
            }
        write(lines.map { mark + ControlEscaper.escapeLine($0) }.joined(separator: "\n"))
    }
}

extension Middleware where Self == LoggingMiddleware {
    /// Passes a few lines to `write` for each request and each reply, without secrets unless they are asked for.
    public static func logging(revealsSecrets: Bool = false, to write: @escaping @Sendable (String) -> Void)
        -> LoggingMiddleware
    {
        LoggingMiddleware(revealsSecrets: revealsSecrets, write: write)
    }
}

extension ResponseHead {
    package var statusLine: String { "\(version ?? "HTTP/1.1") \(status)" }
}
