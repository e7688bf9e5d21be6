import RunnelKit

/// Shows each hop for `--verbose`. The descriptions of requests and headers leave secrets out.
struct ExchangeLog: Middleware {
    let console: Console

    func intercept(_ request: Request, next: Next) async throws -> Response {
        show("> ", request.description, request.headers)
        let response: Response = try await next(request)
        show("< ", response.head.statusLine, response.head.headers)
        return response
    }

    private func show(_ mark: String, _ first: String, _ headers: Headers) {
        console.line(([first] + headers.map(\.description)).map { mark + $0 }.joined(separator: "\n"))
    }
}

extension ResponseHead {
    var statusLine: String { "\(version ?? "HTTP/1.1") \(status)" }
}
