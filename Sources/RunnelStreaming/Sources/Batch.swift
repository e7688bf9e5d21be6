import RunnelCore

/// The events or lines that one chunk completed, or the WebSocket messages that were waiting.
///
/// Their data stays bytes in one buffer. A reader that wants text makes it on its own thread, where freeing it is cheap,
/// and one that only prints makes none.
@usableFromInline
package struct Batch: Sendable {
    /// A message without its data. Only an event has a type and an ID.
    @usableFromInline
    struct Entry: Sendable {
        /// How much of an event had come when its connection ended.
        enum Extent { case whole, allButBlankLine, partOfLine }

        @usableFromInline let type: String
        @usableFromInline let id: String
        @usableFromInline let range: Range<Int>
        let kind: FeedMessage.Kind
        /// Whether the event has an `id` field of its own, and has not just kept the ID of an earlier one.
        let statesID: Bool
        var extent: Extent = .whole
        var mark: Mark = .none
    }

    /// What a source has made of a message before the feed sees it.
    package enum Mark: UInt8, Sendable {
        case none
        /// A step of the opening was waiting for it. Like one that was answered, it is filtered out.
        case expected
        case answered
        /// The reason stands in its type's place, which a socket's message does not use.
        case damaged
    }

    /// How a connection has ended.
    package enum End: Sendable {
        /// Another connection may bring more.
        case clean
        /// The server has said that there is no more.
        case final
        /// The server has answered that it has nothing to send, as with a 204.
        case noContent
        case failed(any Error)
    }

    /// An error that a server has written between events, where the standard ignores it.
    struct StrayError {
        /// The index of the entry that it comes before.
        let index: Int
        let message: String
    }

    @usableFromInline private(set) var entries: [Entry] = []
    private(set) var strayErrors: [StrayError] = []
    /// The last event ID after these entries, which a block without data moves too.
    var lastEventID: String?
    /// Set while a body that should have events has had only other lines.
    var foreignLines: ForeignLines?
    /// Set when the connection ends after these entries.
    package var end: End?
    @usableFromInline private(set) var bytes: [UInt8] = []
    private var openStart: Int = 0

    package init(end: End? = nil) { self.end = end }

    package var count: Int { entries.count }

    /// The bytes of all entries together.
    package var size: Int { bytes.count }

    /// Lends an entry's data, which may not be valid UTF-8.
    func withData<Result>(of entry: Entry, _ body: (UnsafeRawBufferPointer) throws -> Result) rethrows -> Result {
        try bytes.withUnsafeBytes { try body($0.part(entry.range.lowerBound, entry.range.upperBound)) }
    }

    func text(of entry: Entry) -> String { withData(of: entry) { String(utf8: $0) } }

    func event(_ entry: Entry) -> ServerSentEvent {
        ServerSentEvent(type: entry.type, data: text(of: entry), id: entry.id)
    }

    mutating func reserve(entries count: Int, bytes size: Int) {
        entries.reserveCapacity(count)
        bytes.reserveCapacity(size)
    }

    /// The size of the entry that is being written.
    var openSize: Int { bytes.count - openStart }

    @inline(__always)
    mutating func write(_ data: UnsafeRawBufferPointer) {
        bytes.append(contentsOf: data.assumingMemoryBound(to: UInt8.self))
    }

    @inline(__always)
    mutating func endEntry(_ kind: FeedMessage.Kind, type: String = "", id: String = "", statesID: Bool = false) {
        entries.append(Entry(type: type, id: id, range: openStart..<bytes.count, kind: kind, statesID: statesID))
        openStart = bytes.count
    }

    /// What has been written of an entry that a later batch will end.
    var openData: ArraySlice<UInt8> { bytes[openStart...] }

    package mutating func append(
        _ kind: FeedMessage.Kind, type: String = "", id: String = "", data: UnsafeRawBufferPointer
    ) {
        write(data)
        endEntry(kind, type: type, id: id)
    }

    mutating func append(_ event: ServerSentEvent) {
        event.data.withBytes { append(.event, type: event.type, id: event.id, data: UnsafeRawBufferPointer($0)) }
    }

    package mutating func markLastEntry(as mark: Mark) {
        if let last = entries.indices.last { entries[last].mark = mark }
    }

    mutating func appendStrayError(_ message: String) {
        strayErrors.append(StrayError(index: entries.count, message: message))
    }

    mutating func markLastEntry(as extent: Entry.Extent) {
        if let last = entries.indices.last { entries[last].extent = extent }
    }
}
