import RunnelCore

/// Reads server-sent events from chunks of bytes, by the WHATWG HTML standard's rules for an event stream.
public struct EventParser: Sendable {
    private var splitter: LineSplitter
    private var builder: EventBuilder

    /// Makes a parser that starts from `lastEventID`, and refuses an event with more than `maxEventSize` bytes of data.
    public init(lastEventID: String = "", maxEventSize: Int = StreamOptions.defaultMaxEventSize) {
        splitter = LineSplitter(limit: min(maxEventSize, .max / 2) + "event: ".utf8.count)
        builder = EventBuilder(lastEventID: lastEventID, limit: maxEventSize)
    }

    /// The ID in force after the last whole event. An event that was cut off does not move it.
    public var lastEventID: String { builder.lastEventID }

    /// The last valid `retry` field.
    public var reconnectionTime: Duration? { builder.reconnectionTime }

    private var isInsideEvent: Bool {
        let start = splitter.unfinished.prefix(5)
        return builder.hasData || (!start.isEmpty && "data:".utf8.starts(with: start))
    }

    /// Appends the events that `chunk` completes. On a throw, `events` has all that came before the fault.
    public mutating func parse(_ chunk: some ContiguousBytes, into events: inout [ServerSentEvent]) throws {
        var batch = Batch()
        defer { events += batch.entries.lazy.map(batch.event) }
        try chunk.withUnsafeBytes { try parse($0, into: &batch) }
    }

    /// Call it when the bytes have ended. Throws if that is in the middle of an event's data.
    public func finish() throws {
        if isInsideEvent { throw HTTPError.endInsideEvent }
    }

    /// On a throw, `batch` has all that came before the fault.
    mutating func parse(_ chunk: UnsafeRawBufferPointer, into batch: inout Batch) throws {
        do {
            try splitter.split(chunk) { line in
                if line.isEmpty { builder.dispatch(into: &batch) } else { try builder.take(line, into: &batch) }
            }
            builder.carryOver(from: batch)
            batch.foreignLines = splitter.unfinished.withUnsafeBytes(builder.foreignLines(before:))
        } catch {
            throw HTTPError.tooLarge("An event", limit: builder.limit, cause: .maxEventSize)
        }
    }

    mutating func finish(into batch: inout Batch) throws {
        try finish()
        splitter.unfinished.withUnsafeBytes { builder.finish(lastLine: $0, into: &batch) }
        batch.foreignLines = builder.foreignLines
    }

    /// The event that a clean end has cut off, as a batch of one, unless more of its data had begun to arrive.
    var unfinishedEvent: Batch? {
        var builder = builder
        var batch = Batch()
        let line = splitter.unfinished
        if !line.isEmpty {
            guard line.starts(with: "data:".utf8) else { return nil }
            guard (try? line.withUnsafeBytes { try builder.take($0, into: &batch) }) != nil else { return nil }
        }
        builder.dispatch(into: &batch)
        batch.markLastEntry(as: line.isEmpty ? .allButBlankLine : .partOfLine)
        return batch
    }

    /// Readies it for the next connection, and forgets anything half read. Without `eventID` it keeps its own.
    mutating func restart(from eventID: String?) {
        let reconnectionTime = reconnectionTime
        self = EventParser(lastEventID: eventID ?? lastEventID, maxEventSize: builder.limit)
        builder.reconnectionTime = reconnectionTime
    }
}

extension HTTPError {
    static var endInsideEvent: HTTPError { .connectionLost("The stream ended in the middle of an event.") }
}
