import RunnelCore
import RunnelQuery

/// Turns the chunks of a body into batches. It does no I/O, and however the bytes are split, the entries are the same.
struct StreamReader: Sendable {
    private let limit: Int
    private var lastCount: Int = 0
    private var readsEvents: Bool
    // They are held side by side, since a box for either would be one more miss of the cache for each chunk.
    private var events: EventParser
    private var lines: LineParser
    /// It stands in for the others during one connection.
    private var wholeBody: WholeBodyParser?

    init(_ format: StreamFormat, options: StreamOptions) {
        limit = options.maxEventSize
        readsEvents = format == .events
        events = EventParser(lastEventID: options.lastEventID ?? "", maxEventSize: limit)
        lines = LineParser(maxLineSize: limit)
    }

    /// The wait before reconnecting that the stream itself has asked for.
    var reconnectionTime: Duration? { readsEvents ? events.reconnectionTime : nil }

    private var lastEventID: String? { readsEvents ? events.lastEventID : nil }

    /// Forgets anything half read, for the next connection. Without `eventID` it keeps that of the last event.
    mutating func restart(from eventID: String?) {
        events.restart(from: eventID)
        lines = LineParser(maxLineSize: limit)
        wholeBody = nil
    }

    /// Reads this connection's body as one event.
    mutating func expectWholeBody() { wholeBody = WholeBodyParser(limit: limit) }

    /// Reads this connection's body, and those that follow, as lines.
    mutating func expectLines() { readsEvents = false }

    /// Not inlined, since an async frame would keep its large values for as long as a stream is open.
    @inline(never)
    mutating func read(_ chunk: UnsafeRawBufferPointer) -> Batch {
        var batch = Batch()
        batch.reserve(entries: min(lastCount + lastCount / 4, chunk.count), bytes: chunk.count)
        do {
            try parse(chunk, into: &batch)
        } catch {
            batch.end = .failed(error)
        }
        lastCount = batch.count
        batch.lastEventID = lastEventID
        return batch
    }

    /// Deals with a clean end of the bytes. An event that it cuts off is marked so, since it may be an end marker.
    ///
    /// A gateway may end its reply cleanly in the middle of a line. `refusingCutJSON` takes that for a lost connection.
    @inline(never)
    mutating func finish(refusingCutJSON: Bool = false) -> Batch {
        var batch = Batch(end: .clean)
        do {
            try finish(into: &batch)
        } catch {
            // It has none if it has not been the one that reads.
            batch = events.unfinishedEvent ?? Batch()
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

    private mutating func parse(_ chunk: UnsafeRawBufferPointer, into batch: inout Batch) throws {
        if wholeBody != nil {
            try wholeBody?.parse(chunk)
        } else if readsEvents {
            try events.parse(chunk, into: &batch)
        } else {
            try lines.parse(chunk, into: &batch)
        }
    }

    private mutating func finish(into batch: inout Batch) throws {
        if let wholeBody {
            try wholeBody.finish(into: &batch, eventID: lastEventID ?? "")
        } else if readsEvents {
            try events.finish(into: &batch)
        } else {
            try lines.finish(into: &batch)
        }
    }
}
