import RunnelCore

private enum Credentials {
    case header(@Sendable () async throws -> String)
    case refreshing(TokenRefresher)

    func middleware(for origin: URL?, isSteady: Bool = true) -> BuiltInMiddleware {
        var middleware = BuiltInMiddleware(at: .hop, isOriginAware: true) { try await send($0, for: origin, next: $1) }
        middleware.isSteady = isSteady
        return middleware
    }

    /// A request that has the header already is left alone. With a refresher, a 401 gets a new token and one more try.
    private func send(_ request: Request, for origin: URL?, next: Next) async throws -> Response {
        let home = origin.map { Target($0.absoluteString).origin } ?? request.originalOrigin
        guard request.mayCarryCredentials(of: home), !request.headers.contains(.authorization) else {
            return try await next(request)
        }
        func send(_ authorization: String) async throws -> Response {
            var signed = request
            signed.headers[.authorization] = authorization
            return try await next(signed)
        }
        switch self {
        case .header(let provide):
            return try await send(request.withinDeadline(on: next.clock, provide))
        case .refreshing(let tokens) where tokens.isRefreshingOnThisTask:
            return try await next(request)
        case .refreshing(let tokens):
            let token = try await request.withinDeadline(on: next.clock) { try await tokens.token() }
            let response = try await send("Bearer \(token.access)")
            guard response.head.status == .unauthorized else { return response }
            if request.isReplayable { response.body.discard() }
            let fresh = try await request.withinDeadline(on: next.clock) {
                try await tokens.token(replacing: token)
            }
            return request.isReplayable ? try await send("Bearer \(fresh.access)") : response
        }
    }
}

/// Each adds `Authorization` for one origin: the one given, or else the base URL's, or else the call's first.
extension Middleware where Self == BuiltInMiddleware {
    /// Basic credentials (RFC 7617).
    public static func basic(user: String, password: String, origin: URL? = nil) -> Self {
        Credentials.header { Headers.basicAuthorization(user: user.utf8, password: password.utf8) }.middleware(
            for: origin)
    }

    /// A bearer token that does not change, such as an API key.
    public static func bearer(_ token: String, origin: URL? = nil) -> Self {
        Credentials.header { "Bearer \(token)" }.middleware(for: origin)
    }

    /// A bearer token from `provider`, which is asked for each request.
    public static func bearer(origin: URL? = nil, _ provider: @escaping @Sendable () async throws -> String) -> Self {
        Credentials.header { "Bearer \(try await provider())" }.middleware(for: origin, isSteady: false)
    }

    /// A bearer token that is refreshed when it has expired, or when the server refuses it.
    public static func bearer(_ tokens: TokenRefresher, origin: URL? = nil) -> Self {
        Credentials.refreshing(tokens).middleware(for: origin)
    }
}
