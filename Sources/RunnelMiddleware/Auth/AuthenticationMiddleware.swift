import RunnelCore

/// Adds `Authorization` to requests for one origin: the one given, or else the base URL's, or else the call's first.
/// A request that has the header already is left alone.
public struct AuthenticationMiddleware: Middleware {
    fileprivate enum Source {
        case header(@Sendable () async throws -> String)
        case refreshing(TokenRefresher)
    }

    /// It may be given another origin than the request's original one.
    public let isOriginAware: Bool = true

    fileprivate let source: Source
    fileprivate let origin: URL?

    /// Adds the credentials. With a ``TokenRefresher``, a 401 gets a new token and one more try.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
        let home = origin.map { Target($0.absoluteString).origin } ?? request.originalOrigin
        guard request.mayCarryCredentials(of: home), !request.headers.contains(.authorization) else {
            return try await next(request)
        }
        func send(_ authorization: String) async throws -> Response {
            var signed = request
            signed.headers[.authorization] = authorization
            return try await next(signed)
        }
        switch source {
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

extension Middleware where Self == AuthenticationMiddleware {
    /// Basic credentials (RFC 7617).
    public static func basic(user: String, password: String, origin: URL? = nil) -> AuthenticationMiddleware {
        AuthenticationMiddleware(
            source: .header { Headers.basicAuthorization(user: user.utf8, password: password.utf8) }, origin: origin)
    }

    /// A bearer token that does not change, such as an API key.
    public static func bearer(_ token: String, origin: URL? = nil) -> AuthenticationMiddleware {
        bearer(origin: origin) { token }
    }

    /// A bearer token from `provider`, which is asked for each request.
    public static func bearer(origin: URL? = nil, _ provider: @escaping @Sendable () async throws -> String)
        -> AuthenticationMiddleware
    {
        AuthenticationMiddleware(source: .header { "Bearer \(try await provider())" }, origin: origin)
    }

    /// A bearer token that is refreshed when it has expired, or when the server refuses it.
    public static func bearer(_ tokens: TokenRefresher, origin: URL? = nil) -> AuthenticationMiddleware {
        AuthenticationMiddleware(source: .refreshing(tokens), origin: origin)
    }
}
