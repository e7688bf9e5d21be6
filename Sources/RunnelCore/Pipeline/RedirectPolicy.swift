/// What a client does with a redirect.
public struct RedirectPolicy: Sendable {
    /// Whether a redirect from https to http is followed. By default it is an error.
    public var allowsDowngrade: Bool = false
    /// Which of 301 and 302 send a write on with its method and body, as 307 does.
    ///
    /// By default a 301 after a POST, and a 302 after a PUT, PATCH or DELETE, are not followed. They say that the write
    /// has not been taken, and the address may be no place for it.
    public var resendingStatuses: Set<HTTPStatus> = []
    /// Whether a write that is redirected to a sign-in page counts as a success. By default it is an error.
    public var allowsSignInPage: Bool = false

    /// Whether https may be left for http all the same, by a request that from then on has nothing secret.
    package var allowsAnonymousDowngrade: Bool = false
    /// The only scheme that a redirect may lead to.
    package var requiredScheme: String?
    /// Whether each next request names the URL that redirected it in `Referer`.
    package var setsReferer: Bool = false
    package let limit: Int
    let decide: @Sendable (Request, ResponseHead) async throws -> Request?

    /// Follows up to 20 redirects.
    public static let follow: RedirectPolicy = .follow(limit: 20)

    /// Follows none: the redirect is the reply.
    public static let refuse: RedirectPolicy = .decide(limit: 0) { _, _ in nil }

    /// Follows up to `limit` redirects, and fails at the next.
    public static func follow(limit: Int) -> RedirectPolicy {
        .decide(limit: limit) { proposed, _ in proposed }
    }

    /// Asks a closure, which returns the request to send next, or `nil` to take the redirect as the reply.
    /// A proposal for another origin comes without the headers that are bound to the last one.
    public static func decide(
        limit: Int = 20,
        _ decide: @escaping @Sendable (_ proposed: Request, _ redirect: ResponseHead) async throws -> Request?
    ) -> RedirectPolicy {
        RedirectPolicy(limit: limit, decide: decide)
    }
}

extension RedirectPolicy {
    /// What a redirect does to a request (RFC 9110, section 15.4).
    enum Effect {
        case resend
        /// The server has taken the request, and its result is elsewhere.
        case getResult
    }

    /// Returns `nil` for a reply that is not followed.
    func effect(of head: ResponseHead, on method: HTTPMethod) -> Effect? {
        let effect = effect(of: head.status, on: method)
        guard effect == .getResult else { return effect }
        // Such a 302 is a server's way to insist on TLS, and says nothing of a result.
        let isMove = head.status == 302 && head.location.map(head.target.isPlainForm) == true
        return isMove || head.metrics.precedesEndOfRequest ? nil : effect
    }

    private func effect(of status: HTTPStatus, on method: HTTPMethod) -> Effect? {
        switch (status.code, method) {
        case (301...302, _) where resendingStatuses.contains(status): .resend
        case (301, .post), (302, .put), (302, .patch), (302, .delete): nil
        case (303, .head): .resend
        case (302, .post), (303, _): .getResult
        case (301...302, _), (307...308, _): .resend
        default: nil
        }
    }

    /// Throws unless the request may go on from `previous` to `next`.
    func checkScheme(of next: Request, after previous: Request) throws {
        let opening = "The redirect from \(previous.target.peer) leads"
        for case let scheme? in [previous.options.requiredScheme, requiredScheme] where next.target.scheme != scheme {
            throw HTTPError.protocolViolation("\(opening) to \(next.target), and only \(scheme) is allowed.")
        }
        guard next.target.isDowngrade(from: previous.target), !allowsDowngrade, !allowsAnonymousDowngrade else {
            return
        }
        throw HTTPError.protocolViolation("\(opening) from https to http, at \(next.target).", cause: .downgrade)
    }
}

extension Target {
    func isDowngrade(from previous: Target) -> Bool { previous.scheme == "https" && scheme == "http" }

    /// Whether `other` is this URL with https in place of http, on any port.
    fileprivate func isPlainForm(of other: Target) -> Bool {
        isDowngrade(from: other) && origin?.host == other.origin?.host && path == other.path && query == other.query
    }
}
