import RunnelCore

/// The events or lines that one chunk completed.
///
/// Their data stays bytes in one buffer. A reader that wants text makes it on its own thread, where freeing it is cheap,
/// and one that only prints makes none.
@usableFromInline
package struct Batch: Sendable {
    /// An event without its data. A line has an empty type and ID.
    @usableFromInline
    package struct Entry: Sendable {
        package let type: String
        package let id: String
        fileprivate let range: Range<Int>
    }

    package private(set) var entries: [Entry] = []
    /// The last event ID once this batch is dealt with, which blocks without data and end markers move too.
    package var position: String?
    /// Set when the stream ends after these entries.
    var end: Result<Void, any Error>?
    private var bytes: [UInt8] = []
    private var openStart: Int = 0

    /// Lends an entry's data, which may not be valid UTF-8.
    package func withData<Result>(of entry: Entry, _ body: (UnsafeRawBufferPointer) throws -> Result) rethrows -> Result
    {
        try bytes.withUnsafeBytes { try body(UnsafeRawBufferPointer(rebasing: $0[entry.range])) }
    }

    func text(of entry: Entry) -> String { withData(of: entry) { String(utf8: $0) } }

    func event(_ entry: Entry) -> ServerSentEvent { withData(of: entry) { ServerSentEvent(entry, data: $0) } }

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
    mutating func endEntry(type: String = "", id: String = "") {
        entries.append(Entry(type: type, id: id, range: openStart..<bytes.count))
        openStart = bytes.count
    }

    /// What has been written of an entry that a later batch will end.
    var openData: ArraySlice<UInt8> { bytes[openStart...] }

    mutating func append(line: UnsafeRawBufferPointer) {
        write(line)
        endEntry()
    }

    mutating func removeEntries(from index: Int) { entries.removeSubrange(index...) }
}

extension ServerSentEvent {
    init(_ entry: Batch.Entry, data: UnsafeRawBufferPointer) {
        self.init(type: entry.type, data: String(utf8: data), id: entry.id)
    }
}
