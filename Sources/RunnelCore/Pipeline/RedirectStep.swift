/// Follows redirects, keeping headers with the origin that they were given for.
struct RedirectStep: Middleware {
    let stage: MiddlewareStage = .redirects
    let isOriginAware: Bool = true

    func intercept(_ request: Request, next: Next) async throws -> Response {
        let response = try await next(request)
        guard (301...308).contains(response.head.status.code) else { return response }
        return try await follow(response, to: request, next: next)
    }

    /// Not inlined, since an async frame would keep its large values for as long as a stream is open.
    @inline(never)
    private func follow(_ firstResponse: Response, to first: Request, next: Next) async throws -> Response {
        let policy = first.options.redirects ?? .follow
        var request = first
        var response = firstResponse
        var redirectHeaders: [Headers] = []
        var wasSentElsewhere = false
        while let proposed = try proposal(after: request, head: response.head, policy: policy),
            let chosen = try await policy.decide(proposed, response.head)
        {
            response.body.discard()
            try policy.checkScheme(of: chosen, after: request)
            guard redirectHeaders.count < policy.limit else {
                let reason =
                    "The request to \(first.target.peer) was redirected more than \(redirectHeaders.count) times."
                throw HTTPError.transport(TransportFailure(.tooManyRedirects, reason, cause: .redirectLimit))
            }
            redirectHeaders.append(response.head.headers)
            if [302, 307].contains(response.head.status), first.target.origin?.covers(chosen.target.origin) != true {
                wasSentElsewhere = true
            }
            request = chosen
            response = try await send(request, next: next)
        }
        if first.call.purpose == .transfer { response.head.metrics.redirectHeaders = redirectHeaders }
        let isWrite = first.body != nil || !first.method.isSafe
        if isWrite || first.call.refusesSignInPage, !redirectHeaders.isEmpty, !policy.allowsSignInPage {
            response.head.signInPage = await WebPage(signInAt: &response, isElsewhere: wasSentElsewhere)
        }
        return response
    }

    private func send(_ hop: Request, next: Next) async throws -> Response {
        do {
            return try await next(hop)
        } catch HTTPError.transport(var failure) {
            // This hop may not have left, but the first one did.
            failure.mayHaveBeenSent = true
            throw HTTPError.transport(failure)
        }
    }

    private func proposal(after previous: Request, head: ResponseHead, policy: RedirectPolicy) throws -> Request? {
        guard let effect = policy.effect(of: head, on: previous.method),
            let location = head.headers.first(where: { $0.name == .location })
        else { return nil }
        guard
            let target = previous.target.resolving(location.bytes, acceptsWebSocket: previous.call.purpose == .upgrade)
        else {
            let place = String(excerptOf: Target(location.value).description.utf8)
            throw HTTPError.protocolViolation(
                "The redirect from \(previous.target.peer) leads to \(place), which is not an http or https URL.")
        }
        var request = previous
        request.move(to: target, from: previous.target.origin)
        if effect == .getResult {
            request.method = .get
            request.body = nil
            request.headers.remove { $0.lowercased.hasPrefix("content-") || $0 == .transferEncoding }
        }
        if target.isDowngrade(from: previous.target) {
            if !policy.allowsDowngrade { request.call.isAnonymous = true }
        } else if policy.setsReferer {
            request.headers["Referer"] = previous.target.text
        }
        return request
    }
}
