import RunnelCore

/// Where a feed's messages come from, one connection at a time. It decides nothing about them, nor about reconnecting.
///
/// One task uses it at a time, and releasing it closes its connection.
package protocol MessageSource: AnyObject {
    /// The JSON coding of the client that has made the connection.
    var coding: JSONCoding { get }

    /// Makes a connection that carries on from `position`.
    func open(_ request: Request, from position: FeedPosition?) async throws -> ResponseHead

    /// The connection's next messages. Its last batch has an `end`, unless this throws.
    func next() async throws -> Batch

    /// The messages of bytes that have come past `next`, for a source that reads a reply.
    func batch(of bytes: UnsafeRawBufferPointer) -> Batch

    /// The wait before reconnecting that the stream itself has asked for.
    var reconnectionTime: Duration? { get }

    /// What the retry policy is to judge in place of a connection's `error`; `nil` if no other connection may follow.
    func causeToReconnect(after error: any Error) -> (any Error)?

    /// Gives up a connection that has not ended by itself. Another may follow.
    func disconnect() async

    /// Ends the last connection. `ending` is `nil` if the reader has given up. Throws if what was sent may have been lost.
    func close(after ending: FeedEnding?) async throws
}

extension MessageSource {
    package var coding: JSONCoding { .standard }
    package var reconnectionTime: Duration? { nil }

    package func open(_ request: Request, from position: FeedPosition?) -> ResponseHead { ResponseHead() }
    package func batch(of bytes: UnsafeRawBufferPointer) -> Batch { Batch() }
    package func disconnect() {}
    package func causeToReconnect(after error: any Error) -> (any Error)? { error }
    package func close(after ending: FeedEnding?) {}
}

/// Messages that are there already.
final class FixedSource: MessageSource {
    private let batch: Batch

    init(_ batch: Batch) { self.batch = batch }

    func next() -> Batch { batch }
}

/// The events or lines of any chunks of bytes.
final class ChunkedSource<Chunks: AsyncIteratorProtocol>: MessageSource where Chunks.Element: ContiguousBytes {
    private var chunks: Chunks
    private var reader: StreamReader

    init(_ chunks: Chunks, reader: StreamReader) {
        self.chunks = chunks
        self.reader = reader
    }

    func next() async throws -> Batch {
        if let chunk = try await chunks.next() { return chunk.withUnsafeBytes { reader.read($0) } }
        // `AsyncStream` answers cancellation by ending, which must not pass for the stream's end.
        try Task.checkCancellation()
        return reader.finish()
    }
}
