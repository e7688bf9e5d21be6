/// Undoes a reply's `Content-Encoding`, below all middleware, so that they see plain bodies.
struct DecompressionStep: Middleware {
    /// Each layer holds a window and a buffer, so a server may not stack them without end.
    private static let layerLimit: Int = 5

    func intercept(_ request: Request, next: Next) async throws -> Response {
        var response: Response = try await next(request)
        let codings: [String] = response.head.headers.contentCodings
        guard request.options.decompresses != false, !codings.isEmpty else { return response }
        var source: any ChunkSource = response.body.makeAsyncIterator()
        if codings.count <= Self.layerLimit, codings.allSatisfy(["gzip", "x-gzip", "deflate"].contains) {
            for coding in codings.reversed() { source = InflatingSource(source, isGzip: coding != "deflate") }
        } else {
            source = UndecodableSource(base: source, codings: codings.joined(separator: ", "))
        }
        response.body = ResponseBody(source: source)
        return response
    }

    /// Fails only when there are bytes to decode, so the head of such a reply is still of use.
    private struct UndecodableSource: ChunkSource {
        var base: any ChunkSource
        let codings: String

        mutating func next() async throws -> Data? {
            guard try await base.next() != nil else { return nil }
            let name: String = String(excerptOf: codings.utf8)
            throw HTTPError.protocolViolation(
                "The reply is encoded as \(name), and only gzip and deflate can be decoded.")
        }
    }
}

extension Headers {
    /// The encodings of the body, in the order that they were applied.
    package var contentCodings: [String] { list(.contentEncoding).filter { $0 != "identity" && $0 != "none" } }
}
