extension Response {
    /// Each layer holds a window and a buffer, so a server may not stack them without end.
    private static let layerLimit: Int = 5

    /// Undoes the body's `Content-Encoding`, as it is read.
    mutating func decompress() {
        let codings: [String] = head.headers.contentCodings
        guard !codings.isEmpty else { return }
        var source: any ChunkSource = body.makeAsyncIterator()
        if codings.count <= Self.layerLimit, codings.allSatisfy(["gzip", "x-gzip", "deflate"].contains) {
            for coding in codings.reversed() { source = InflatingSource(source, isGzip: coding != "deflate") }
        } else {
            source = UndecodableSource(base: source, codings: codings.joined(separator: ", "))
        }
        body = ResponseBody(source: source)
    }
}

/// Fails only when there are bytes to decode, so the head of such a reply is still of use.
private struct UndecodableSource: ChunkSource {
    var base: any ChunkSource
    let codings: String

    mutating func next() async throws -> Data? {
        guard try await base.next() != nil else { return nil }
        let name: String = String(excerptOf: codings.utf8)
        throw HTTPError.protocolViolation("The reply is encoded as \(name), and only gzip and deflate can be decoded.")
    }
}

extension Headers {
    /// The encodings of the body, in the order that they were applied.
    package var contentCodings: [String] { list(.contentEncoding).filter { $0 != "identity" && $0 != "none" } }
}
