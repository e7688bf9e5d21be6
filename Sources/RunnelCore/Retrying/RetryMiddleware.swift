/// Retries a request after a temporary failure. Streams, sockets, downloads and tus uploads retry by themselves.
struct RetryMiddleware: Middleware {
    let stage: MiddlewareStage = .call

    /// For a request without a policy of its own or of its client's.
    let fallback: RetryPolicy?

    /// Sends `request` until it succeeds or the policy gives up; then the last reply or failure stands.
    func intercept(_ request: Request, next: Next) async throws -> Response {
        guard request.call.retrier == .undecided, let policy = request.options.retryPolicy(else: fallback),
            policy.limit > 0
        else { return try await next(request) }
        var request = request
        request.call.retrier = .middleware
        request.startDeadline(on: next.clock)
        var call = Call(policy: policy, clock: next.clock)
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
        guard request.call.purpose == .collected, response.head.status.isSuccess else { return response }
        return Response(try await response.collected(for: request))
    }
}

extension Middleware where Self == BuiltInMiddleware {
    /// Retries a request after a lost connection, a timeout or a status such as 429 or 503.
    ///
    /// ```swift
    /// let api = Client(middleware: [.retry(limit: 5)])
    /// ```
    ///
    /// It retries only requests that are idempotent, were never sent or were refused with 429, and it follows `Retry-After`.
    ///
    /// - Parameter limit: The most retries after the first attempt.
    /// - Returns: The middleware. When it gives up, the call ends with the last reply or error.
    public static func retry(limit: Int) -> Self { retry(RetryPolicy(limit: limit)) }

    /// Retries a request as `policy` says.
    ///
    /// - Parameter policy: What is retried, how often, and the waits. By default there are three retries.
    /// - Returns: The middleware. When it gives up, the call ends with the last reply or error.
    public static func retry(_ policy: RetryPolicy = RetryPolicy()) -> Self {
        Self(at: .call, RetryMiddleware(fallback: policy).intercept)
    }
}
