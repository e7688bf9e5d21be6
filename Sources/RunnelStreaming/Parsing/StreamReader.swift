import RunnelCore
import RunnelQuery

/// Turns the chunks of a body into batches. It does no I/O.
struct StreamReader: Sendable {
    var parser: any ChunkParser
    private let limit: Int
    private var lastCount: Int = 0

    init(_ format: StreamFormat, options: StreamOptions) {
        limit = options.maxEventSize
        parser =
            format == .events
            ? EventParser(lastEventID: options.lastEventID ?? "", maxEventSize: limit) : LineParser(maxLineSize: limit)
    }

    /// Reads this connection's body as one event.
    mutating func expectWholeBody() { parser = WholeBodyParser(replacing: parser, limit: limit) }

    /// Reads this connection's body, and those that follow, as lines.
    mutating func expectLines() { parser = LineParser(maxLineSize: limit) }

    /// Not inlined, since an async frame would keep its large values for as long as a stream is open.
    @inline(never)
    mutating func read(_ chunk: UnsafeRawBufferPointer) -> Batch {
        var batch = Batch()
        batch.reserve(entries: min(lastCount + lastCount / 4, chunk.count), bytes: chunk.count)
        do {
            try parser.parse(chunk, into: &batch)
        } catch {
            batch.end = .failed(error)
        }
        lastCount = batch.count
        batch.lastEventID = parser.position
        return batch
    }

    /// Deals with a clean end of the bytes. An event that it cuts off is marked so, since it may be an end marker.
    ///
    /// A gateway may end its reply cleanly in the middle of a line. `refusingCutJSON` takes that for a lost connection.
    @inline(never)
    mutating func finish(refusingCutJSON: Bool = false) -> Batch {
        var batch = Batch(end: .clean)
        do {
            try parser.finish(into: &batch)
        } catch {
            batch = parser.unfinishedEvent ?? Batch()
            batch.end = .failed(error)
        }
        guard refusingCutJSON, let last = batch.entries.last, last.kind == .line else { return batch }
        let isCut = batch.withData(of: last) { line in
            let text = line.droppingRecordSeparator
            return text.trimmed.first?.isOne(of: "{[") == true && JSONView(text) == nil
        }
        return isCut
            ? Batch(end: .failed(HTTPError.connectionLost("The stream ended in the middle of a line."))) : batch
    }
}
