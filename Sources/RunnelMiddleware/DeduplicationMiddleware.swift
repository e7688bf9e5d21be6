import RunnelCore

package struct Deduplicator: Sendable {
    private struct Key: Hashable {
        let method: HTTPMethod
        let target: Target
        let headers: Headers
        let times: [Duration?]
        let bodyLimit: Int
        let decompresses: Bool?
        let cachePolicy: CachePolicy?
    }

    private let flights: SingleFlight<Key, RawResponse> = SingleFlight(cancelsAbandonedWork: true)

    package init() {}

    package var middleware: BuiltInMiddleware { BuiltInMiddleware(at: .deduplication, intercept) }
    package var waiterCount: Int { flights.waiterCount }

    /// Joins an identical exchange, or starts one. It is cancelled when its last waiter leaves.
    private func intercept(_ request: Request, next: Next) async throws -> Response {
        let options = request.options
        guard request.method.isSafe, request.body == nil, request.call.purpose == .collected else {
            return try await next(request)
        }
        let key = Key(
            method: request.method, target: request.target, headers: request.headers,
            times: [options.connectTimeout, options.idleTimeout, options.totalTimeout], bodyLimit: options.bodyLimit,
            decompresses: options.decompresses, cachePolicy: options.cachePolicy)
        var shared = try await flights.value(for: key) { try await next(request).buffered(for: request) }
        // The exchange may have been another client's.
        shared.head.coding = request.call.coding
        return Response(shared)
    }
}

extension Middleware where Self == BuiltInMiddleware {
    /// Shares one exchange among identical safe requests in flight.
    ///
    /// Identical includes every header, so requests with different credentials never share.
    public static func deduplicate() -> Self { Deduplicator().middleware }
}

extension Response {
    /// The whole of a successful reply, and as much of a failed one as its error would keep.
    func buffered(for request: Request) async throws -> RawResponse {
        head.status.isSuccess
            ? try await collected(for: request) : RawResponse(head: head, data: try await errorBody(for: request))
    }
}
