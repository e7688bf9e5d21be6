/// The first bytes of a body that has still to be read.
package struct BodyOpening: Sendable {
    package let bytes: Data
    /// How the body ended; `nil` if more may follow.
    package let end: Result<Void, any Error>?
}

extension Response {
    /// Reads until more than `count` bytes have come, or the body ends. The body gives them again, and then the rest.
    package mutating func peek(past count: Int) async -> BodyOpening {
        var rest = body.makeAsyncIterator()
        var bytes = Data()
        var end: Result<Void, any Error>?
        do {
            while bytes.count <= count, end == nil {
                switch try await rest.next() {
                case nil: end = .success(())
                case let chunk? where bytes.isEmpty: bytes = chunk
                case let chunk?: bytes += chunk
                }
            }
        } catch {
            end = .failure(error)
        }
        body = ResponseBody(source: PeekedSource(opening: bytes, end: end, rest: rest))
        return BodyOpening(bytes: bytes, end: end)
    }
}

/// A source from which some bytes have been read already, and perhaps its end.
package struct PeekedSource: ChunkSource {
    private var opening: DataSource
    private let end: Result<Void, any Error>?
    private var rest: any ChunkSource

    package init(opening: Data, end: Result<Void, any Error>? = nil, rest: any ChunkSource) {
        self.opening = DataSource(data: opening)
        self.end = end
        self.rest = rest
    }

    package mutating func next() async throws -> Data? {
        if let bytes = opening.next() { return bytes }
        try end?.get()
        return try await rest.next()
    }
}
