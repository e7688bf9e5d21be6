/// Which failures are worth another try, how many, and how long to wait.
public struct RetryPolicy: Sendable {
    /// How many further tries in a row may gain nothing. Progress resets the count.
    public var limit: Int
    /// The waits between tries. A server's `Retry-After` comes first.
    public var backoff: Backoff
    /// The statuses that are tried again.
    public var statuses: Set<HTTPStatus> = [408, 429, 500, 502, 503, 504]
    /// Whether a POST or PATCH that may have reached the server is sent again even without an `Idempotency-Key`.
    public var repeatsAnyMethod: Bool = false
    /// The longest wait that a server may ask for. A longer `Retry-After` fails, with the wait in the error.
    public var maxServerDelay: Duration = .seconds(300)

    /// Makes a policy.
    public init(limit: Int = 3, backoff: Backoff = Backoff()) {
        self.limit = limit
        self.backoff = backoff
    }

    /// Whether `error` may pass, and `request` may be sent again after it.
    package func allowsRepeating(_ request: Request, after error: any Error) -> Bool {
        guard request.isReplayable else { return false }
        let isRepeatable: Bool = repeatsAnyMethod || request.isIdempotent
        switch error as? HTTPError {
        case .transport(let failure):
            let passing: [TransportFailure.Kind] = [.offline, .dns, .cannotConnect, .connectionLost, .timeout]
            return (passing.contains(failure.kind) || failure.isBrokenFraming) && failure.setting != .totalTimeout
                && (isRepeatable || !failure.mayHaveBeenSent)
        case .server(let failure):
            return isRepeatable && statuses.contains(failure.status)
                && (failure.head.retryAfter ?? .zero) <= maxServerDelay
        case .decoding, nil:
            return false
        }
    }
}

/// Counts the tries of one job against a policy.
package struct RetrySchedule: Sendable {
    package var policy: RetryPolicy
    /// The further tries since the last progress.
    private var fruitlessTries: Int = 0

    package init(_ policy: RetryPolicy) { self.policy = policy }

    /// `isLate` says that the next try had been counted before this progress came to light.
    package mutating func noteProgress(isLate: Bool = false) { fruitlessTries = isLate ? min(fruitlessTries, 1) : 0 }

    /// Counts another try, if the policy allows one.
    package mutating func countTry(after error: any Error, sending request: Request) -> Bool {
        guard fruitlessTries < policy.limit, policy.allowsRepeating(request, after: error) else { return false }
        fruitlessTries += 1
        return true
    }

    /// Counts another try and returns the wait before it; `nil` means giving up.
    package mutating func delay(after error: any Error, sending request: Request) -> Duration? {
        guard countTry(after: error, sending: request) else { return nil }
        return error.retryAfter ?? policy.backoff.delay(after: fruitlessTries - 1)
    }
}

extension Error {
    /// The wait that a failed reply asked for.
    package var retryAfter: Duration? {
        guard case .server(let failure) = self as? HTTPError else { return nil }
        return failure.head.retryAfter
    }
}
