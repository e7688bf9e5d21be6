import RunnelKit

/// Keeps the heads of the latest attempt at a request: those of its redirects, and then that of its last response.
final class ResponseChain: Middleware {
    private let chain: Locked<[ResponseHead]> = Locked([])

    var heads: [ResponseHead] { chain.current }

    func intercept(_ request: Request, next: Next) async throws -> Response {
        // A request that is not where the last response pointed starts another attempt.
        chain.withLock { heads in
            if heads.last?.redirects(to: request.target) == false { heads = [] }
        }
        let response = try await next(request)
        chain.withLock { $0.append(response.head) }
        return response
    }
}

extension ResponseHead {
    /// The head as curl prints it, with the blank line at its end.
    var printedText: [UInt8] { "\(statusLine)\r\n".utf8 + headers.wireLines + "\r\n".utf8 }

    fileprivate func redirects(to next: Target) -> Bool {
        location.map { $0.origin == next.origin && $0.path == next.path && $0.query == next.query } ?? false
    }
}
