import RunnelCore

/// One URL that has the file.
struct Source: Sendable {
    /// The answers to a request for a range that may say more about the range than about the file.
    private static let rangeRefusals: [HTTPStatus] = [400, 412, 416, 501]

    let request: Request
    /// What a journal keeps of the URL. A signed link's query is a secret, and differs from one run to the next.
    let name: String

    private let renew: (@Sendable () async throws -> Request)?
    private let isUnused: Locked<Bool> = Locked(true)

    private init(_ request: Request, renew: (@Sendable () async throws -> Request)?) {
        self.request = request
        self.renew = renew
        name = (request.target.origin?.description ?? "") + request.target.path
    }

    /// The request, and then its mirrors.
    static func all(for request: Request, options: DownloadOptions) throws -> [Source] {
        try [Source(request, renew: options.renewRequest)]
            + options.mirrors.map { Source(try request.moved(to: $0), renew: nil) }
    }

    /// Asks for the file, or for its bytes from `start` up to `end`. Throws for a status that is a plain failure.
    func send(over transport: any Transport, from start: Int64? = nil, to end: Int64? = nil, ifRange: String? = nil)
        async throws -> Response
    {
        var outgoing: Request = request
        if let renew, !isUnused.replace(with: false) {
            outgoing = try await renew()
            outgoing.options = request.options
        }
        // Ranges count stored bytes, so nothing may be encoded on the way or decoded here.
        outgoing.headers[.acceptEncoding] = "identity"
        (outgoing.options.decompresses, outgoing.options.purpose, outgoing.options.callerRetries) = (
            false, .transfer, true
        )
        outgoing.headers[.range] = start.map { "bytes=\($0)-\(end.map { String($0 - 1) } ?? "")" }
        outgoing.headers[.ifRange] = ifRange
        let response: Response = try await transport.send(outgoing)
        if start != nil, Self.rangeRefusals.contains(response.head.status) { return response }
        return try await response.successful(for: outgoing)
    }
}
