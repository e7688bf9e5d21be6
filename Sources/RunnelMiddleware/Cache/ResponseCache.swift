import RunnelCore
import RunnelDigest

/// A private HTTP cache (RFC 9111), bounded in size. A reply is never served to a request with other credentials.
public final class ResponseCache: Middleware {
    /// After credentials and cookies have been added.
    public let stage: MiddlewareStage = .cache

    private let storage: any CacheStorage
    private let maxEntrySize: Int
    private let now: @Sendable () -> Date
    /// Counts invalidations, so that a reply that was on its way during one is not stored.
    private let epoch: Locked<Int> = Locked(0)

    /// Makes a cache of `capacity` bytes in memory, which stores no body larger than `maxEntrySize`.
    public convenience init(
        capacity: Int = 32 << 20, maxEntrySize: Int = 8 << 20, now: @escaping @Sendable () -> Date = { Date() }
    ) {
        self.init(storage: MemoryCacheStorage(capacity: capacity), maxEntrySize: min(maxEntrySize, capacity), now: now)
    }

    /// Makes a cache of `capacity` bytes in a folder, which processes may share.
    public convenience init(
        folder: String, capacity: Int = 256 << 20, maxEntrySize: Int = 8 << 20,
        now: @escaping @Sendable () -> Date = { Date() }
    ) throws {
        self.init(
            storage: try DiskCacheStorage(folder: folder, capacity: capacity),
            maxEntrySize: min(maxEntrySize, capacity), now: now)
    }

    private init(storage: any CacheStorage, maxEntrySize: Int, now: @escaping @Sendable () -> Date) {
        self.storage = storage
        self.maxEntrySize = maxEntrySize
        self.now = now
    }

    /// Forgets every reply.
    public func removeAll() {
        epoch.withLock { $0 += 1 }
        storage.removeAll()
    }

    /// Answers from the cache where HTTP and the request's `CachePolicy` allow it.
    public func intercept(_ request: Request, next: Next) async throws -> Response {
        guard request.method.isSafe else { return try await invalidating(request, next: next) }
        let directives = CacheControl(of: request)
        guard Self.isCacheable(request), !directives.has("no-store") else { return try await next(request) }
        let key = try Self.key(for: request.target)
        let stored = try lookUp(key, for: request)
        if let stored, stored.entry.isUsable(at: now(), directives: directives) {
            return stored.entry.response(body: stored.body, to: request, at: now())
        }
        if directives.has("only-if-cached") {
            var miss = Response(status: 504)
            miss.head.target = request.target
            return miss
        }
        return try await fetch(request, key: key, stored: stored, next: next)
    }

    private func fetch(_ request: Request, key: String, stored: (entry: CacheEntry, body: Data)?, next: Next)
        async throws -> Response
    {
        var asking = request
        asking.headers.fill(from: stored?.entry.conditions ?? [:])
        let sent = now()
        let epoch = epoch.current
        let keep: @Sendable (CacheEntry, Data) -> Void = { [self] entry, body in
            if self.epoch.current == epoch { storage.store(entry, body: body, key: key) }
        }
        let response = try await next(asking)
        // Any answer but a server error supersedes what was stored.
        if let stored, response.head.status.code < 500 { storage.remove(key: key, variant: stored.entry.variant) }
        guard let stored, response.head.status == .notModified else {
            return try recording(response, to: request, sent: sent, keep: keep)
        }
        guard var head = stored.entry.head(updatedBy: response.head) else {
            return try await fetch(request, key: key, stored: nil, next: next)
        }
        let entry = try CacheEntry(head, to: request, sent: sent, received: now())
        if entry.isStorable { keep(entry, stored.body) }
        head.metrics.isFromCache = true
        return Response(RawResponse(head: head, data: stored.body))
    }

    /// Stores the reply once its reader has pulled all of it, so the cache holds nothing back and nothing that was cut.
    private func recording(
        _ response: Response, to request: Request, sent: Date, keep: @escaping @Sendable (CacheEntry, Data) -> Void
    ) throws -> Response {
        let entry = try CacheEntry(response.head, to: request, sent: sent, received: now())
        guard entry.isStorable, response.head.headers.contentLength ?? 0 <= maxEntrySize else { return response }
        // Nobody reads the body of a redirect.
        if (300..<400).contains(response.head.status.code), response.head.headers.contains(.location) {
            keep(entry, Data())
            return response
        }
        let source = RecordingSource(base: response.body.makeAsyncIterator(), limit: maxEntrySize) {
            keep(entry, $0)
        }
        return Response(head: response.head, body: ResponseBody(source: source))
    }

    private func lookUp(_ key: String, for request: Request) throws -> (entry: CacheEntry, body: Data)? {
        let matching = try storage.entries(key: key).filter { try $0.matches(request) }
        guard let entry = matching.max(by: { $0.received < $1.received }) else { return nil }
        return storage.body(of: entry, key: key).map { (entry, $0) }
    }

    /// RFC 9111, section 4.4. A request that got no reply may have had its effect too.
    private func invalidating(_ request: Request, next: Next) async throws -> Response {
        var targets = [request.target]
        defer {
            if !targets.isEmpty { epoch.withLock { $0 += 1 } }
            for key in targets.compactMap({ try? Self.key(for: $0) }) { storage.remove(key: key, variant: nil) }
        }
        let response = try await next(request)
        targets += response.head.headers.filter { $0.name == .location || $0.name == "Content-Location" }
            .compactMap { request.target.resolving($0.bytes) }.filter { $0.origin == request.target.origin }
        if response.head.status.code >= 400 { targets = [] }
        return response
    }

    private static func isCacheable(_ request: Request) -> Bool {
        request.method == .get && request.body == nil
            && (request.call.purpose == .collected || request.options.cachePolicy != nil)
            && !request.headers.contains(.range) && !request.isConditional
    }

    /// A hash, since a URL's query may be a secret.
    private static func key(for target: Target) throws -> String {
        let url =
            (target.origin?.description ?? "") + (target.path.isEmpty ? "/" : target.path)
            + (target.query.map { "?" + $0 } ?? "")
        return try Digest.hash(Data(url.utf8), by: .sha256).hex
    }
}

extension Middleware where Self == ResponseCache {
    /// Caches replies, by default in memory.
    public static func cache(_ cache: ResponseCache = ResponseCache()) -> ResponseCache { cache }
}

private struct RecordingSource: ChunkSource {
    var base: any ChunkSource
    let limit: Int
    /// `nil` once the body has outgrown the limit.
    var copy: Data? = Data()
    let didFinish: (Data) -> Void

    mutating func next() async throws -> Data? {
        guard let chunk = try await base.next() else {
            if let whole = copy.moveOut() { didFinish(whole) }
            return nil
        }
        if (copy?.count ?? 0) + chunk.count > limit { copy = nil }
        copy?.append(chunk)
        return chunk
    }
}
