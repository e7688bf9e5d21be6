/// The attempts of one logical operation: its deadline, its retry budget and the waits between attempts.
///
/// Requests, streams, downloads, tus uploads and WebSockets report failure and progress here, and decide nothing about
/// retrying themselves.
package struct Call: Sendable {
    /// What the attempts are for.
    private enum Kind {
        /// A job with an end, such as a request or a download.
        case job
        /// A stream or a socket that has not opened yet.
        case opening(reconnects: Bool)
        /// A stream or a socket that has been open.
        case opened(reconnects: Bool)
    }

    /// The first wait after a connection that brought nothing, so that `retry: 0` cannot make a busy loop.
    private static let minimumReconnectDelay: Duration = .milliseconds(100)

    /// The wait that a stream has asked for in its `retry` field.
    package var reconnectionTime: Duration?

    private let clock: any Clock<Duration>
    /// Runs only if the policy has a time limit.
    private let stopwatch: Stopwatch?
    private var policy: RetryPolicy
    private var kind: Kind = .job
    private var retriesSinceProgress: Int = 0
    private var hasProgressed: Bool = false

    /// Starts counting the attempts of a job.
    package init(policy: RetryPolicy, clock: any Clock<Duration>) {
        self.policy = policy
        self.clock = clock
        stopwatch = policy.timeLimit.map { _ in Stopwatch(clock) }
    }

    /// Starts a stream or a socket.
    package init(connecting request: inout Request, reconnects: Bool, policy: RetryPolicy, clock: any Clock<Duration>) {
        self.init(policy: request.startJob(retrying: policy, on: clock), clock: clock)
        kind = .opening(reconnects: reconnects)
    }

    /// Notes that the server has accepted a stream or a socket.
    package mutating func recordOpen() {
        guard case .opening(let reconnects) = kind else { return }
        kind = .opened(reconnects: reconnects)
        // Whoever reconnects a POST has asked for it to be sent again.
        policy.repeatsAnyMethod = true
    }

    /// Resets the retry budget, because the operation has moved forward.
    package mutating func recordProgress() {
        retriesSinceProgress = 0
        hasProgressed = true
    }

    /// Notes progress that came to light only in the retry that followed it. That retry still counts.
    package mutating func recordProgressOfFailedAttempt() {
        retriesSinceProgress = min(retriesSinceProgress, 1)
    }

    /// Whether `waitToRetry` would wait instead of throwing `error`.
    package func allowsRetry(after error: any Error, sending request: Request) -> Bool {
        if case .opened(reconnects: false) = kind { return false }
        if case .opening = kind, !policy.retriesFirstConnection { return false }
        if let limit = policy.timeLimit, let stopwatch, stopwatch.elapsed + (error.retryAfter ?? .zero) >= limit {
            return false
        }
        return retriesSinceProgress < policy.limit && policy.allowsRepeating(request, after: error)
    }

    /// Waits before the next attempt at `request`, after telling `willWait` for how long.
    ///
    /// - Throws: `error` if the policy allows no more attempts, or a timeout if the deadline passes during the wait.
    package mutating func waitToRetry(
        after error: any Error, sending request: Request,
        willWait: (Duration) -> Void = { _ in }
    ) async throws {
        guard let delay = takeRetry(after: error, sending: request) else { throw error }
        willWait(delay)
        try await request.pause(for: delay, on: clock)
    }

    /// Spends one retry, and returns the wait before it; `nil` if there is none to spend.
    mutating func takeRetry(after error: any Error, sending request: Request) -> Duration? {
        guard allowsRetry(after: error, sending: request) else { return nil }
        defer { retriesSinceProgress += 1 }
        let serverDelay = error.retryAfter
        if case .job = kind { return serverDelay ?? policy.backoff.delay(after: retriesSinceProgress) }
        return reconnectDelay(serverDelay: serverDelay)
    }

    /// After progress, the wait is what the server asks for. After a connection that brought nothing, that is a minimum.
    private func reconnectDelay(serverDelay: Duration?) -> Duration {
        let streamDelay = reconnectionTime.map { min($0, policy.maxServerDelay) }
        let followsProgress = hasProgressed && retriesSinceProgress == 0
        if followsProgress { return serverDelay ?? streamDelay ?? policy.backoff.delay(after: 0) }

        var backoff = policy.backoff
        if let streamDelay { backoff.initial = streamDelay }
        if serverDelay != nil { backoff.initial = .zero }
        backoff.initial = max(backoff.initial, Self.minimumReconnectDelay)
        let emptyConnections = hasProgressed ? retriesSinceProgress - 1 : retriesSinceProgress
        return max(serverDelay ?? streamDelay ?? .zero, backoff.delay(after: emptyConnections))
    }
}

extension Request {
    /// Makes this the request of a job that retries by itself, starts its deadline, and returns the policy that holds.
    package mutating func startJob(retrying policy: RetryPolicy, on clock: any Clock<Duration>) -> RetryPolicy {
        startDeadline(on: clock)
        call.retrier = .job
        // A job's requests resume or stream, so no stored reply may stand in for one.
        options.cachePolicy = nil
        return options.retryPolicy(else: policy) ?? policy
    }
}

extension Error {
    /// The wait that a failed reply asked for.
    fileprivate var retryAfter: Duration? {
        guard case .server(let failure) = self as? HTTPError else { return nil }
        return failure.head.retryAfter
    }
}
