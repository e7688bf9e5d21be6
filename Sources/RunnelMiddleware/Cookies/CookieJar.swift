import RunnelCore

/// Keeps the cookies that servers set, and sends them back (RFC 6265), on each hop of a redirect too.
public final class CookieJar: Middleware {
    private struct State {
        var store: CookieStore
        /// What has been set since the last save, to be laid over what other processes have saved meanwhile.
        var unsaved: [Cookie] = []
    }

    /// After credentials, and before deduplication and the cache.
    public let stage: MiddlewareStage = .cookies

    /// Each cookie names its domain.
    public let isOriginAware: Bool = true

    private let path: String?
    private let now: @Sendable () -> Date
    private let state: Locked<State>

    /// Makes a jar in memory. Past `capacity` cookies, or 180 of one domain, a new one pushes out the oldest.
    public init(capacity: Int = 10_000, now: @escaping @Sendable () -> Date = { Date() }) {
        path = nil
        self.now = now
        state = Locked(State(store: CookieStore([], capacity: capacity)))
    }

    /// Makes a jar that is loaded from a file in the Netscape format, and saved to it after each change.
    ///
    /// A malformed line is skipped, and stays in the file.
    ///
    /// - Throws: `FileError` if the file cannot be read, or has neither a valid cookie nor the format's header.
    public convenience init(path: String, capacity: Int = 10_000, now: @escaping @Sendable () -> Date = { Date() })
        throws
    {
        try self.init(path: path, importing: [], capacity: capacity, now: now) { _, _ in }
    }

    /// Makes a jar that also has the cookies of `others`, which are only read.
    package init(
        path: String?, importing others: [String], capacity: Int = 10_000,
        now: @escaping @Sendable () -> Date = { Date() }, onMalformed: (_ path: String, _ lines: [Int]) -> Void
    ) throws {
        func read(_ path: String) throws -> [Cookie] {
            let file = try CookieFile(path: path)
            if !file.malformedLines.isEmpty { onMalformed(path, file.malformedLines.map(\.number)) }
            return file.cookies
        }
        let own = try path.map(read) ?? []
        let imported = try others.filter { $0 != path }.flatMap(read)
        // A device such as /dev/null must not be replaced.
        self.path = path.flatMap { FileStatus(path: $0)?.isRegular == false ? nil : $0 }
        self.now = now
        state = Locked(State(store: CookieStore(own + imported, capacity: capacity), unsaved: imported))
    }

    /// The cookies that have not expired, oldest first.
    public var cookies: [Cookie] { state.withLock { $0.store.all(at: now()) } }

    /// The cookies in the Netscape format.
    package var fileText: String { CookieFile(cookies: cookies).text }

    /// Adds or replaces a cookie; one that has expired removes its namesake.
    public func set(_ cookie: Cookie) throws {
        guard cookie.isWellFormed else {
            throw HTTPError.invalidRequest(
                "The cookie \(cookie.name.debugDescription) contains a control character or a separator.")
        }
        insert([cookie])
    }

    /// Writes the changes to the file, if there is one. A save that failed during a request is reported here.
    public func save() async throws {
        guard let path, state.withLock({ !$0.unsaved.isEmpty }) || FileStatus(path: path) == nil else { return }
        try await File.withLock(beside: path, patience: .seconds(10)) {
            try await Blocking.run { [self] in
                let snapshot = state.current
                var file = try CookieFile(path: path)
                var merged = CookieStore(file.cookies, capacity: snapshot.store.capacity)
                for cookie in snapshot.unsaved { merged.insert(cookie, at: now()) }
                file.cookies = merged.all(at: now())
                try file.write(to: path)
                state.withLock { $0.unsaved.removeAll(where: Set(snapshot.unsaved).contains) }
            }
        }
    }

    package func hasCookies(for target: Target) -> Bool {
        state.withLock { !$0.store.matching(target, at: now()).isEmpty }
    }

    /// Throws now if a later save could not write.
    package func checkFile() async throws {
        if let path { try await File.withLock(beside: path, patience: .seconds(10)) {} }
        try await save()
    }

    /// Adds the matching cookies after the request's own, and stores those of the reply.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
        var request = request
        let pairs = state.withLock { $0.store.matching(request.target, at: now()) }.map {
            $0.name.isEmpty ? $0.value : "\($0.name)=\($0.value)"
        }
        if !pairs.isEmpty {
            request.headers[.cookie] = (request.headers.values(for: .cookie) + pairs).joined(separator: "; ")
        }
        let response = try await next(request)
        if case let received = cookies(in: response.head, from: request.target), !received.isEmpty {
            insert(received)
            try? await save()
        }
        return response
    }

    private func cookies(in head: ResponseHead, from target: Target) -> [Cookie] {
        head.headers.values(for: .setCookie).compactMap { Cookie(header: $0, from: target, now: now()) }
    }

    private func insert(_ cookies: [Cookie]) {
        state.withLock { state in
            for cookie in cookies {
                state.store.insert(cookie, at: now())
                guard path != nil else { continue }
                state.unsaved.removeAll { $0.name == cookie.name && $0.identity == cookie.identity }
                state.unsaved.append(cookie)
            }
        }
    }
}

extension CookieJar: SteadyMiddleware {
    package func learn(from head: ResponseHead, answering target: Target) -> Bool {
        let received = cookies(in: head, from: target)
        guard !received.isEmpty else { return false }
        // Many servers set the same cookie in every reply.
        let before = state.withLock { received.map($0.store.value) }
        insert(received)
        return state.withLock { received.map($0.store.value) } != before
    }
}

extension Middleware where Self == CookieJar {
    /// Keeps cookies, by default in memory.
    public static func cookies(_ jar: CookieJar = CookieJar()) -> CookieJar { jar }
}
