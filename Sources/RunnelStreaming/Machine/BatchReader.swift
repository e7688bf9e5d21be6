import RunnelCore
import RunnelQuery

/// Lends the messages of one batch after another to a ``FeedMachine``.
struct BatchReader {
    private(set) var batch: Batch = Batch()
    /// That of the next message.
    private(set) var index: Int = 0
    /// Whether the machine has still to see some of the batch.
    private(set) var hasMore: Bool = false

    private var strayIndex: Int = 0
    private let json = JSONReader()

    mutating func load(_ next: Batch) {
        batch = next
        // What follows that many foreign lines is no part of an event stream.
        index = next.foreignLines?.areConclusive == true ? next.count : 0
        strayIndex = 0
        hasMore = true
    }

    /// How the connection has ended, if it has after this batch. The batch is let go.
    mutating func takeEnd() -> Batch.End? {
        defer { batch = Batch() }
        return batch.end
    }

    /// Feeds `machine` until it hands out a message. Returns `false` at the end of the batch or of the run, or
    /// if the message is put off.
    @inline(__always)
    mutating func advance(_ machine: inout FeedMachine, inspect: (FeedMessage) throws -> Inspection) -> Bool {
        while hasMore, !machine.isOver {
            if strayIndex < batch.strayErrors.count, batch.strayErrors[strayIndex].index == index {
                machine.receive(strayError: batch.strayErrors[strayIndex].message)
                strayIndex += 1
            } else if index == batch.entries.count {
                machine.endBatch(batch)
                hasMore = false
            } else {
                var isTaken = false
                batch.withMessage(index, reading: machine.readsJSON ? json : nil) {
                    isTaken = machine.receive($0, inspect: inspect)
                }
                if !isTaken, machine.takePostponement() { return false }
                index &+= 1
                if isTaken { return true }
            }
        }
        return false
    }

    /// A copy of the message that was handed out last.
    func copyOfLast(at position: String) -> FeedPlace.SavedMessage {
        let entry = batch.entries[index - 1]
        return .init(
            kind: entry.kind, type: entry.type, id: entry.id, position: position,
            data: batch.withData(of: entry) { Data($0) })
    }
}

extension Batch {
    func forEachMessage(_ body: (FeedMessage) -> Void) {
        for index in entries.indices { withMessage(index, reading: nil, body) }
    }

    @inline(__always)
    fileprivate func withMessage(_ index: Int, reading json: JSONReader?, _ body: (FeedMessage) -> Void) {
        entries.withUnsafeBufferPointer { entries in
            bytes.withUnsafeBytes { bytes in
                guard let entry = entries.baseAddress?.advanced(by: index) else { return }
                let data = bytes.part(entry.pointee.range.lowerBound, entry.pointee.range.upperBound)
                body(FeedMessage(data: data, json: json?.value(of: data), entry: entry, index: index))
            }
        }
    }
}
