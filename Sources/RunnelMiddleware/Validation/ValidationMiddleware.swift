import RunnelCore

/// Passes each call's final reply through ``Validator``s, in order.
private struct Validation {
    /// Set while a validator runs, so that its own calls through the same client are not validated without end.
    @TaskLocal private static var isJudging: Bool = false

    let validators: [Validator]
    let maxRetries: Int

    /// Sends `request` until the validators accept a reply. Past the cap, the last reply is thrown as a server failure.
    func intercept(_ request: Request, next: Next) async throws -> Response {
        guard !Self.isJudging else { return try await next(request) }
        var retries = 0
        while true {
            let response = try await next(request)
            if request.call.retrier == .job, Self.isHandledByCaller(response.head) { return response }
            let staysUnread =
                request.call.purpose != .collected && (response.head.status.isSuccess || response.head.status == 101)
            let seen =
                staysUnread ? RawResponse(head: response.head) : try await response.buffered(for: request)
            let verdict = try await Self.$isJudging.withValue(true) {
                try await judge(seen, for: request)
            }
            if case .accept = verdict { return staysUnread ? response : Response(seen) }
            response.body.discard()
            switch verdict {
            case .replace(let other): return Response(other)
            case .fail(let error): throw error
            case .retry(let delay) where retries < maxRetries && request.isReplayable:
                try await request.pause(for: delay, on: next.clock)
            case .retryAfterSending(let other) where retries < maxRetries && request.isReplayable:
                var other = try next.prepared(other)
                other.call.deadline = request.call.deadline
                _ = try await next(other).buffered(for: other).validated()
            default:
                throw HTTPError.server(ServerFailure(head: seen.head, body: seen.data))
            }
            retries += 1
        }
    }

    /// Turning these into other errors would keep a stream from reconnecting, or a download from resuming.
    private static func isHandledByCaller(_ head: ResponseHead) -> Bool {
        head.status == .rangeNotSatisfiable || RetryPolicy().retries(head)
    }

    private func judge(_ response: RawResponse, for request: Request) async throws -> Validator.Verdict {
        var replacement: RawResponse?
        for validator in validators {
            switch try await validator.judge(replacement ?? response, request) {
            case .accept: continue
            case .replace(let other): replacement = other
            case let verdict: return verdict
            }
        }
        return replacement.map(Validator.Verdict.replace) ?? .accept
    }
}

extension Middleware where Self == BuiltInMiddleware {
    /// Runs `validators` in order. They may ask for `maxRetries` further tries of one call.
    public static func validate(_ validators: Validator..., maxRetries: Int = 3) -> Self {
        // A request that a validator asks for is a call of its own, with its own origin.
        Self(at: .call, isOriginAware: true, Validation(validators: validators, maxRetries: maxRetries).intercept)
    }
}
