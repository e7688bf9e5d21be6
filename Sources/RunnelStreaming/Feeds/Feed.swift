import RunnelCore

/// The events, lines or values of a stream, pulled as you read.
///
/// Nothing happens until a loop starts, and each loop over a request's feed makes the request anew.
/// Leaving the loop or cancelling closes the connection.
public struct Feed<Element: Sendable>: AsyncSequence, Sendable {
    private let open: @Sendable () -> any BatchSource<Element>

    init(open: @escaping @Sendable () -> any BatchSource<Element>) { self.open = open }

    /// A feed of given elements, as a stand-in for a ``StreamingClient`` returns.
    public init(_ elements: [Element]) {
        self.init { FixedSource(batch: Batch(elements: elements)) }
    }

    /// Starts the stream.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(batches: makeBatches()) }

    /// Starts the stream, to be read a chunk's worth at a time. Between two batches the reader may have to wait.
    package func makeBatches() -> Batches<Element> { Batches(open()) }

    /// Reads from the current chunk's elements, so that most calls do not suspend.
    public struct AsyncIterator: AsyncIteratorProtocol {
        private let batches: Batches<Element>
        @usableFromInline var elements: [Element] = []
        @usableFromInline var index: Int = 0

        fileprivate init(batches: Batches<Element>) { self.batches = batches }

        /// The next element, or `nil` once the stream is complete.
        @inlinable
        public mutating func next() async throws -> Element? { try await next(isolation: nil) }

        /// The next element. It stays on the caller's actor, which spares a loop on the main actor two hops for each.
        @inlinable
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> Element? {
            // Asking about cancellation costs as much as the rest of this call, so it is not asked each time.
            if index == elements.count || (index & 15 == 0 && Task.isCancelled) {
                (elements, index) = ([], 0)
                elements = try await refill(isolation: actor)
                if elements.isEmpty { return nil }
            }
            index += 1
            return elements[index - 1]
        }

        @usableFromInline
        func refill(isolation actor: isolated (any Actor)?) async throws -> [Element] {
            while let batch = try await batches.next() {
                if !batch.elements.isEmpty { return batch.elements }
            }
            return []
        }
    }
}

private struct FixedSource<Element: Sendable>: BatchSource {
    var batch: Batch<Element>?

    mutating func next() -> Batch<Element>? { batch.moveOut() }
}
