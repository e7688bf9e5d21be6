import RunnelCore

/// Bytes in, entries out, with no I/O. However the bytes are split, the entries are the same.
protocol ChunkParser: Sendable {
    /// Appends what `chunk` completes. On a throw, `batch` has all that came before the fault.
    mutating func parse(_ chunk: UnsafeRawBufferPointer, into batch: inout Batch) throws

    /// Deals with a clean end of the bytes.
    mutating func finish(into batch: inout Batch) throws

    /// The event that a clean end has cut off, as a batch of one, unless more of its data had begun to arrive.
    var unfinishedEvent: Batch? { get }

    /// Where a later connection would carry on, in a format that has such a thing.
    var position: String? { get }

    /// The wait before reconnecting that the stream itself has asked for.
    var reconnectionTime: Duration? { get }

    /// A parser for the next connection, which forgets anything half read. Without `eventID` it keeps its position.
    func restarted(from eventID: String?) -> any ChunkParser
}

extension ChunkParser {
    var unfinishedEvent: Batch? { nil }
    var position: String? { nil }
    var reconnectionTime: Duration? { nil }
}
