import RunnelKit

// Where a request may be sent on to, and when it is sent again.
extension Arguments {
    /// Stands for curl's `--max-redirs -1`, so that a loop of redirects still ends.
    private static let unlimitedRedirects: Int = 1000

    func redirectPolicy() throws -> RedirectPolicy {
        var policy = RedirectPolicy.follow
        if let value = text(.maxRedirects) {
            guard let limit = Int(value), limit >= -1 else {
                throw Failure.usage("--max-redirs takes a whole number, not \"\(value)\".")
            }
            policy = .follow(limit: limit == -1 ? Self.unlimitedRedirects : limit)
        }
        policy.setsReferer = referer.followsRedirects
        policy.allowsSignInPage = has(.allowSignIn)
        if has(.post301) { policy.resendingStatuses.insert(301) }
        if has(.post302) { policy.resendingStatuses.insert(302) }
        policy.requiredScheme = try requiredScheme(by: .redirectProtocols)
        // Leaving http allowed, as `-ftp` does, is not asking for it.
        policy.allowsDowngrade = schemes(allowedBy: .redirectProtocols, startingWith: []).contains("http")
        return policy
    }

    /// The one scheme that `--proto` or `--proto-redir` leaves, or `nil` if it leaves both.
    func requiredScheme(by option: Option) throws -> String? {
        let allowed = schemes(allowedBy: option, startingWith: ["http", "https"])
        guard !allowed.isEmpty else {
            throw Failure.usage("\(option.flag) \(text(option) ?? "") allows neither http nor https.")
        }
        return allowed.count == 1 ? allowed.first : nil
    }

    /// `+` allows, `-` denies and `=` allows only.
    private func schemes(allowedBy option: Option, startingWith start: Set<String>) -> Set<String> {
        let schemes: [String: Set<String>] = [
            "all": ["http", "https"], "http": ["http"], "https": ["https"], "ws": ["http"], "wss": ["https"],
        ]
        var allowed = start
        for item in text(option)?.asciiLowercased.pieces(between: ",").map(\.trimmed) ?? [] {
            let named = schemes[String(item.drop { "+-=".contains($0) })] ?? []
            switch item.first {
            case "=": allowed = named
            case "-": allowed.subtract(named)
            default: allowed.formUnion(named)
            }
        }
        return allowed
    }

    func retryPolicy(defaultLimit: Int) -> RetryPolicy { adjusted(RetryPolicy(limit: number(.retry) ?? defaultLimit)) }

    /// The policy of streams and sockets.
    var reconnectionPolicy: RetryPolicy { adjusted(number(.retry).map { RetryPolicy(limit: $0) } ?? .reconnecting) }

    private func adjusted(_ policy: RetryPolicy) -> RetryPolicy {
        var policy = policy
        policy.backoff.initial = time(.retryDelay) ?? policy.backoff.initial
        policy.repeatsAnyMethod = has(.retryAll)
        policy.timeLimit = limit(.retryMaxTime)
        if has(.retryAllErrors) { policy.statuses = Set((400...599).map { HTTPStatus($0) }) }
        return policy
    }

    func wouldRetryAllHelp(_ request: Request, after error: HTTPError) -> Bool {
        // After a 303 the server has taken the write, and only its result is missing.
        if case .server(let failure) = error, failure.head.sent?.request.method != request.method { return false }
        var policy = retryPolicy(defaultLimit: 0)
        guard policy.limit > 0, !policy.allowsRepeating(request, after: error) else { return false }
        policy.repeatsAnyMethod = true
        return policy.allowsRepeating(request, after: error)
    }
}
