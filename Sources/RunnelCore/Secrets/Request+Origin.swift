extension Request {
    /// The origin that the client's credentials are for: that of its base URL, or else of the URL that the caller gave.
    ///
    /// It stays the same while redirects, mirrors and links to further pages change ``target``.
    public var originalOrigin: Origin? { options.originalOrigin ?? target.origin }

    /// Whether the request is going to its ``originalOrigin``.
    ///
    /// A middleware runs again after each redirect, so one that adds a credential must ask this first:
    ///
    /// ```swift
    /// struct APIKey: Middleware {
    ///     let key: String
    ///
    ///     func intercept(_ request: Request, next: Next) async throws -> Response {
    ///         var request = request
    ///         if request.isAtOriginalOrigin { request.headers["X-API-Key"] = key }
    ///         return try await next(request)
    ///     }
    /// }
    /// ```
    public var isAtOriginalOrigin: Bool { options.originalOrigin.map { $0 == target.origin } ?? true }

    /// This request for another URL. Its credentials, and those of the client, go along only within its origin.
    package func moved(to url: String) throws -> Request {
        var other = self
        other.target = Target(url)
        try other.target.validate()
        other.options.originalOrigin = originalOrigin
        if other.target.origin == target.origin {
            other.target.userInfo = other.target.userInfo ?? target.userInfo
        } else {
            other.leaveOrigin()
        }
        return other
    }

    /// Drops the credentials of a request that is being sent on to another origin.
    mutating func leaveOrigin() {
        headers.removeOriginBoundFields()
        options.hasLeftOrigin = true
    }

    /// Drops the headers that were marked secret, if a middleware has set them again away from their origin.
    @inline(never)
    mutating func withholdMarkedSecrets() {
        if options.hasLeftOrigin, !isAtOriginalOrigin { headers.removeFields(where: \.isMarkedSecret) }
    }
}
