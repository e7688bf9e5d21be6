import RunnelCore

/// The events, lines or values of a stream, pulled as you read.
///
/// Nothing happens until a loop starts, and each loop over a request's feed makes the request anew.
/// Leaving the loop or cancelling closes the connection.
public struct Feed<Element: Sendable>: AsyncSequence, Sendable {
    /// Makes the element of a batch's entry; `nil` skips it.
    @usableFromInline typealias Maker = @Sendable (Batch.Entry, _ data: UnsafeRawBufferPointer) throws -> Element?

    /// One loop's way through the stream.
    struct Reading {
        var source: any BatchSource
        /// The coding of the client that makes the request.
        var coding: JSONCoding = .standard
        /// Whether `make` only turns each entry into text, so that a reader may skip it and take the entry's bytes.
        var isVerbatim: Bool = false
        var make: Maker
    }

    let open: @Sendable (ConnectionControls) -> Reading

    init(open: @escaping @Sendable (ConnectionControls) -> Reading) { self.open = open }

    /// A feed of given elements, which may end by throwing, as a stand-in for a ``StreamingClient`` returns.
    public init(_ elements: [Element], thenThrowing error: (any Error)? = nil) {
        var batch = Batch()
        for index in elements.indices { withUnsafeBytes(of: index) { batch.append(.line, data: $0) } }
        batch.end = error.map(Result.failure) ?? .success(())
        self.init { [batch] _ in
            Reading(source: FixedSource(batch: batch)) { elements[$1.loadUnaligned(as: Int.self)] }
        }
    }

    /// Starts the stream.
    public func makeAsyncIterator() -> AsyncIterator {
        let reading = open(ConnectionControls())
        return AsyncIterator(cursor: BatchCursor(Batches(reading.source)), make: reading.make)
    }

    /// Starts the stream, to be read a chunk's worth at a time. Between two batches the reader may have to wait.
    package func makeBatches() -> Batches { Batches(open(ConnectionControls()).source) }

    /// - Parameter transform: Returns `nil` to skip an element.
    func transformed<Output>(by transform: @escaping @Sendable (Element) throws -> Output?) -> Feed<Output> {
        Feed<Output> { controls in
            let reading = open(controls)
            return .init(source: reading.source, coding: reading.coding) { [make = reading.make] in
                try make($0, $1).flatMap(transform)
            }
        }
    }

    /// The same for a transform that only needs bytes. It spares making an element where that would change nothing.
    ///
    /// - Parameters:
    ///   - asEvent: Gives the type, data and ID of an element.
    ///   - transform: Is given a type, an ID, data that is valid UTF-8, and the client's coding.
    func transformingBytes<Output>(
        of asEvent: @escaping @Sendable (Element) -> ServerSentEvent,
        by transform: @escaping @Sendable (String, String, UnsafeRawBufferPointer, JSONCoding) throws -> Output?
    ) -> Feed<Output> {
        Feed<Output> { controls in
            let reading = open(controls)
            return .init(source: reading.source, coding: reading.coding) {
                [make = reading.make, coding = reading.coding, isVerbatim = reading.isVerbatim] entry, data in
                if isVerbatim, UTF8Validator.isValid(data) { return try transform(entry.type, entry.id, data, coding) }
                guard let event = try make(entry, data).map(asEvent) else { return nil }
                return try event.data.withBytes { try transform(event.type, event.id, .init($0), coding) }
            }
        }
    }

    /// Reads from the current chunk's elements, so that most calls do not suspend.
    public struct AsyncIterator: AsyncIteratorProtocol {
        @usableFromInline let cursor: BatchCursor
        @usableFromInline let make: Maker

        /// The next element, or `nil` once the stream is complete.
        @inlinable
        public mutating func next() async throws -> Element? { try await next(isolation: nil) }

        /// The next element. It stays on the caller's actor, which spares a loop on the main actor two hops for each.
        @inlinable
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> Element? {
            repeat {
                var element: Element?
                while try cursor.lendNext(to: { element = try make($0, $1) }) {
                    if element != nil { return element }
                }
            } while try await cursor.refill()
            return nil
        }
    }
}

extension Feed where Element == ServerSentEvent {
    init(coding: JSONCoding = .standard, source: @escaping @Sendable (ConnectionControls) -> any BatchSource) {
        self.init(open: {
            Reading(source: source($0), coding: coding, isVerbatim: true) { entry, data in
                var event = ServerSentEvent(entry, data: data)
                event.coding = coding
                return event
            }
        })
    }
}

extension Feed where Element == String {
    init(coding: JSONCoding = .standard, source: @escaping @Sendable (ConnectionControls) -> any BatchSource) {
        self.init(open: { Reading(source: source($0), coding: coding, isVerbatim: true) { String(utf8: $1) } })
    }
}

private struct FixedSource: BatchSource {
    var batch: Batch?

    mutating func next() -> Batch? { batch.moveOut() }
}
