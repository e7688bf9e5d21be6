import RunnelCore

/// Tries a call again after a failure that may pass. Streams and transfers do that themselves, and are left alone.
public struct RetryMiddleware: Middleware {
    /// Once for a whole call, around its redirects.
    public let stage: MiddlewareStage = .call

    fileprivate let policy: RetryPolicy

    /// Sends `request` until it succeeds or the policy gives up; then the last reply or failure stands.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
        guard !request.options.callerRetries, policy.limit > 0 else { return try await next(request) }
        var request = request
        var call = Call(&request, policy: policy, clock: next.clock)
        while true {
            let failure: any Error
            do {
                let response = try await attempt(request, next: next)
                let refusal = HTTPError.server(ServerFailure(head: response.head))
                guard call.allowsRetry(after: refusal, sending: request) else { return response }
                response.body.discard()
                failure = refusal
            } catch {
                failure = error
            }
            try await call.waitToRetry(after: failure, sending: request)
        }
    }

    /// A reply that will be collected anyway is read here, so that a body that is cut is tried again too.
    private func attempt(_ request: Request, next: Next) async throws -> Response {
        let response = try await next(request)
        guard request.options.purpose == .collected, response.head.status.isSuccess else { return response }
        return Response(try await response.collected(for: request))
    }
}

extension Middleware where Self == RetryMiddleware {
    /// Tries again up to `limit` times, and only what is idempotent or was never sent.
    public static func retry(limit: Int) -> RetryMiddleware { retry(RetryPolicy(limit: limit)) }

    /// Tries again by `policy`: by default three times, and only what is idempotent or was never sent.
    public static func retry(_ policy: RetryPolicy = RetryPolicy()) -> RetryMiddleware {
        RetryMiddleware(policy: policy)
    }
}
