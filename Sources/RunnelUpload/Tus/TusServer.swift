import RunnelCore

/// The four requests of tus 1.0: creation, the core's two, and termination.
struct TusServer {
    let creation: Request
    let policy: RetryPolicy

    private let client: Client

    /// Starts the upload's deadline.
    init(creation request: Request, options: TusOptions, client: Client) {
        var creation = client.located(request, for: .transfer)
        creation.method = .post
        creation.body = nil
        creation.headers.setOwn("Tus-Resumable", "1.0.0")
        // The offset in each PATCH makes it safe to repeat, and a creation that is repeated only leaves an empty upload.
        var policy = creation.startJob(retrying: options.retry, on: client.clock)
        policy.repeatsAnyMethod = true
        policy.statuses.formUnion([.conflict, 423])
        self.creation = creation
        self.policy = policy
        self.client = client
    }

    /// Returns the new upload's URL.
    func create(size: Int64, metadata: [String: String]) async throws -> String {
        if let key = metadata.keys.first(where: {
            $0.isEmpty || $0.utf8.contains { $0 <= .space || $0 == UInt8(ascii: ",") }
        }) {
            throw HTTPError.invalidRequest(
                "The metadata key \(key.debugDescription) is empty, or has a space or a comma.")
        }
        var request = creation
        request.headers.setOwn("Upload-Length", String(size))
        let pairs = metadata.sorted(by: <).map { "\($0) \(Data($1.utf8).base64EncodedString())".trimmed }
        if !request.headers.contains("Upload-Metadata") {
            request.headers.setOwn("Upload-Metadata", pairs.joined(separator: ","))
        }
        let head = try await send(request)
        guard let url = head.headers.first(where: { $0.name == .location }).flatMap({ head.target.resolving($0.bytes) })
        else {
            throw HTTPError.protocolViolation(
                "\(head.target.peer) gave the upload no Location; it may not be a tus server.")
        }
        // After a redirect, the URL that answered may be the secure one.
        guard let secured = Self.secured(url, as: head.target) else {
            throw HTTPError.protocolViolation(
                "\(head.target.peer) gave the upload the Location \(String(excerptOf: url.description.utf8)), which would move it from https to http."
            )
        }
        return secured.text
    }

    /// An upload's URL that is as secure as `source`, which named it; `nil` if there is none.
    ///
    /// A server behind a proxy that ends TLS often names itself with `http://`. It is then reached as before.
    static func secured(_ url: Target, as source: Target) -> Target? {
        guard let home = source.origin, home.scheme == "https", url.scheme == "http" else { return url }
        guard url.origin?.host == home.host, url.origin?.port == 80 || url.origin?.port == home.port else { return nil }
        var secured = url
        secured.scheme = home.scheme
        secured.authority = source.authority
        return secured
    }

    /// How much the server holds; `nil` if that upload is not of this size.
    func offset(of url: String, size: Int64) async throws -> Int64? {
        let head = try await send(request(.head, url))
        guard head.headers["Upload-Length"]?.decimal ?? size == size else { return nil }
        return try Self.offset(in: head, atMost: size)
    }

    /// Returns how much the server holds afterwards.
    func append(_ body: RequestBody, to url: String, at offset: Int64) async throws -> Int64 {
        var request = try request(.patch, url)
        request.body = body
        request.headers.setOwn("Upload-Offset", String(offset))
        request.headers[.contentType] = "application/offset+octet-stream"
        return try Self.offset(in: await send(request), atMost: offset + (body.length ?? 0))
    }

    func terminate(_ url: String) async throws {
        do {
            _ = try await send(request(.delete, url))
        } catch  where Self.isGone(error) {}
    }

    /// A server may also answer 403 for an upload that it does not know. If it means it, a new one fails too.
    static func isGone(_ error: any Error, orForbidden: Bool = false) -> Bool {
        guard case .server(let failure) = error as? HTTPError else { return false }
        if failure.status == .forbidden { return orForbidden && !failure.head.isRateLimited }
        return failure.status == .notFound || failure.status == 410
    }

    private func request(_ method: HTTPMethod, _ url: String) throws -> Request {
        var request = try creation.moved(to: Target(url))
        request.method = method
        request.headers["Upload-Metadata"] = nil
        return request
    }

    private func send(_ request: Request) async throws -> ResponseHead {
        try await client.sendUnchecked(request).successful(for: request).head
    }

    private static func offset(in head: ResponseHead, atMost limit: Int64) throws -> Int64 {
        guard let offset = head.headers["Upload-Offset"]?.decimal, offset <= limit else {
            throw HTTPError.protocolViolation(
                "The Upload-Offset from \(head.target.peer) is missing, or is more than was sent.")
        }
        return offset
    }
}
