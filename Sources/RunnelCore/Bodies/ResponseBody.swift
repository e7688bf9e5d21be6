/// A reply's body: chunks that are pulled, once.
///
/// Its buffer is bounded, so a slow reader slows the connection. The first iterator becomes the sole owner:
/// leaving the loop or cancelling closes the connection, and so does dropping the body unread.
/// A body that ends early throws.
public struct ResponseBody: AsyncSequence, Sendable {
    /// A chunk, never empty.
    public typealias Element = Data

    private let slot: SourceSlot

    /// A body that is whole in memory.
    public init(_ data: Data = Data()) { self.init(source: DataSource(data: data)) }

    /// A body from any sequence of chunks.
    public init<Chunks: AsyncSequence & Sendable>(chunks: Chunks) where Chunks.Element == Data {
        self.init(source: SequenceSource(chunks))
    }

    package init(source: any ChunkSource, isFromEngine: Bool = false) {
        slot = SourceSlot(source, isFromEngine: isFromEngine)
    }

    /// Whether nothing has wrapped the engine's own body, so that reading it runs none of the app's code.
    package var isFromEngine: Bool { slot.isFromEngine }

    /// Takes the body over. Any later iterator throws.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(source: takeSource()) }

    /// Takes the body over without an iterator's async frame. The taker must look out for cancellation itself.
    package func takeSource() -> any ChunkSource { slot.take() ?? SpentSource() }

    /// Reads the whole body, and throws as soon as it is larger than `limit` bytes.
    public func collect(upTo limit: Int) async throws -> Data {
        try await collect(upTo: limit, naming: "The reply's body")
    }

    package func collect(upTo limit: Int, naming subject: String) async throws -> Data {
        var whole = Data()
        for try await chunk in self {
            guard chunk.count <= Swift.max(limit, 0) - whole.count else {
                throw HTTPError.tooLarge(subject, limit: limit, cause: .maxBodySize)
            }
            if whole.isEmpty { whole = chunk } else { whole += chunk }
        }
        return whole.startIndex == 0 ? whole : Data(whole)
    }

    /// Lets go of an unread body now, even while copies of it are in scope.
    package func discard() { _ = slot.take() }

    /// Reads up to `limit` bytes, keeping what came before any failure.
    func collectIgnoringErrors(upTo limit: Int) async -> Data {
        var start = Data()
        var iterator = makeAsyncIterator()
        while start.count < limit, let chunk = try? await iterator.next() {
            start += chunk.prefix(limit - start.count)
        }
        return start
    }

    /// The body's one reader.
    public struct AsyncIterator: AsyncIteratorProtocol, ChunkSource {
        fileprivate var source: (any ChunkSource)?

        /// The next chunk, or `nil` once the body has arrived whole.
        public mutating func next() async throws -> Data? {
            do {
                try Task.checkCancellation()
                if let chunk = try await source?.next() { return chunk }
                source = nil
                return nil
            } catch {
                source = nil
                throw error
            }
        }
    }

    private struct SpentSource: ChunkSource {
        func next() throws -> Data? { throw HTTPError.invalidRequest("A reply's body can be read only once.") }
    }
}
