import RunnelCore

private struct NetworkWait {
    let timeout: Duration
    let reachability: Reachability
    let onWaiting: @Sendable (Request) -> Void

    /// Sends `request`, again each time that the network comes back. When the wait ends, the last failure is thrown.
    func intercept(_ request: Request, next: Next) async throws -> Response {
        let stopwatch = Stopwatch(next.clock)
        while true {
            do {
                return try await next(request)
            } catch HTTPError.transport(let failure) where [.offline, .dns, .cannotConnect].contains(failure.kind) {
                let error: HTTPError = .transport(failure)
                guard RetryPolicy().allowsRepeating(request, after: error) else { throw error }
                let hasComeBack = try await request.withinDeadline(on: next.clock) {
                    let remaining = timeout < .never ? timeout - stopwatch.elapsed : .never
                    return try await withTimeLimit(remaining, on: next.clock, timeout: { error }) {
                        try await waitForReturn(toSend: request)
                    }
                }
                guard hasComeBack else { throw error }
            }
        }
    }

    /// Returns `false` if the network is there, and so was not the cause.
    private func waitForReturn(toSend request: Request) async throws -> Bool {
        var wasAway = false
        for try await status in reachability {
            if status.isReachable { return wasAway }
            if !wasAway { onWaiting(request) }
            wasAway = true
        }
        return false
    }
}

extension Middleware where Self == BuiltInMiddleware {
    /// Waits up to `timeout` for a network, instead of failing at once without one.
    ///
    /// The call is tried first, so a server on this machine or on a local link is reached even without a way out.
    public static func waitForConnectivity(
        timeout: Duration = .seconds(300), reachability: Reachability = Reachability()
    ) -> Self {
        waitForConnectivity(timeout: timeout, reachability: reachability) { _ in }
    }

    /// Waits up to `timeout` for a network, and calls `onWaiting` each time that a request starts to wait.
    public static func waitForConnectivity(
        timeout: Duration = .seconds(300), reachability: Reachability = Reachability(),
        onWaiting: @escaping @Sendable (Request) -> Void
    ) -> Self {
        Self(
            at: .call, NetworkWait(timeout: timeout.clamped, reachability: reachability, onWaiting: onWaiting).intercept
        )
    }
}
