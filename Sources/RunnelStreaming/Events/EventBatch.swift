import RunnelCore

/// Events that arrived together. Their data is lent as bytes.
public struct EventBatch: Sendable {
    @usableFromInline let batch: Batch
    @usableFromInline let indices: Range<Int>

    /// The number of events, which is at least one.
    public var count: Int { indices.count }

    /// Calls `body` for each event, in order.
    ///
    /// - Parameter body: Is given the event's type, its ID and its data. The data may not be valid UTF-8, and must
    ///   not be used after `body` returns.
    /// - Throws: What `body` throws.
    @inlinable
    public func forEachEvent(_ body: (_ type: String, _ id: String, _ data: UnsafeRawBufferPointer) throws -> Void)
        rethrows
    {
        try batch.bytes.withUnsafeBytes { bytes in
            for entry in batch.entries[indices] {
                try body(entry.type, entry.id, bytes.part(entry.range.lowerBound, entry.range.upperBound))
            }
        }
    }
}

extension EventBatch {
    init(only event: ServerSentEvent) {
        var batch = Batch()
        batch.append(event)
        self.init(batch: batch, indices: 0..<1)
    }
}
