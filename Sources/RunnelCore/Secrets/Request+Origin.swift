extension Request {
    /// The origin that the client's credentials are for: that of its base URL, or else of the URL that the caller gave.
    ///
    /// It stays the same while redirects, mirrors and links to further pages change ``target``.
    public var originalOrigin: Origin? { call.originalOrigin ?? target.origin }

    /// Whether the request is going to its ``originalOrigin``, or to the https form of that on the default port.
    public var isAtOriginalOrigin: Bool { call.originalOrigin?.covers(target.origin) ?? true }

    /// Whether the credentials of the client and of its middleware may go where the request is going.
    package var mayCarryCredentials: Bool { options.trustsAllOrigins == true || isAtOriginalOrigin }

    package func mayCarryCredentials(of origin: Origin?) -> Bool {
        options.trustsAllOrigins == true || origin?.covers(target.origin) == true
    }

    /// This request for a URL that a mirror, a list or a server has named.
    package func moved(to url: Target) throws -> Request {
        try url.validate()
        var other = self
        other.move(to: url, from: target.origin)
        return other
    }

    /// Sends the request on from `origin`. Its bound headers stay behind, and it gets them back if it returns.
    ///
    /// Redirects, mirrors, lists, links to pages and tus locations all come here.
    package mutating func move(to destination: Target, from origin: Origin?) {
        moveUserInfoToHeader()
        call.originalOrigin = call.originalOrigin ?? origin
        target = destination
        if origin?.covers(destination.origin) != true {
            let isTrusting = options.trustsAllOrigins == true
            let left = headers.removeFields { isTrusting ? $0.name == .host : $0.isBoundToOrigin }
            call.withheld = call.withheld ?? (origin, left)
        }
        if let withheld = call.withheld, withheld.origin?.covers(destination.origin) == true {
            headers.fill(from: withheld.headers)
            call.withheld = nil
        }
        if destination.userInfo != nil { headers[.authorization] = nil }
        moveUserInfoToHeader()
    }

    /// Takes back the bound headers that a middleware has set away from the original origin. It was given `given`.
    @inline(never)
    mutating func revertBoundHeaders(to given: Request) {
        guard !mayCarryCredentials else { return }
        let removed = headers.removeBoundFields()
        guard target.origin == given.target.origin else { return }
        headers.fill(from: Headers(given.headers.filter { removed.contains($0.name) }))
    }

    /// Turns `user:password@` into `Authorization`, unless there is one, so that it is kept like any other secret.
    package mutating func moveUserInfoToHeader() {
        guard let (user, password) = target.userInfo.moveOut()?.cut(at: ":"), !headers.contains(.authorization) else {
            return
        }
        headers[.authorization] = Headers.basicAuthorization(
            user: PercentEncoding.decode(user), password: PercentEncoding.decode(password ?? ""))
    }
}
