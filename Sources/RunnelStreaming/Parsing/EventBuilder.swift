import RunnelCore

/// Gathers the fields of one event after another.
struct EventBuilder: Sendable {
    let limit: Int
    var reconnectionTime: Duration?
    private(set) var lastEventID: String

    private var id: String
    private var statesID: Bool = false
    /// The value of the latest `event` field. It is kept, because the next one is usually the same.
    private var type: String = ""
    private var statesType: Bool = false
    /// A JSON object that stands between events, from its first line until its last.
    private var bareObject: BareObject?
    /// The data of an event that began in an earlier chunk. Any other goes straight into its batch.
    private var carried: [UInt8]?
    private(set) var hasData: Bool = false
    private var hasHadField: Bool = false
    private var linesBeforeField: ForeignLines?

    init(lastEventID: String, limit: Int) {
        self.lastEventID = lastEventID
        self.limit = limit
        id = lastEventID
    }

    /// What the body has had in place of fields, if it has had none in time.
    var foreignLines: ForeignLines? { hasHadField && linesBeforeField?.areConclusive != true ? nil : linesBeforeField }

    /// The same, counting a first line that has not ended but is too long for the start of a field's name.
    func foreignLines(before line: UnsafeRawBufferPointer) -> ForeignLines? {
        guard !hasHadField, line.trimmed.count > "retry".utf8.count, !line.isEventField else { return foreignLines }
        return foreignLines ?? ForeignLines(start: String(excerptOf: line))
    }

    /// Takes a line that is not empty.
    @inline(__always)
    mutating func take(_ line: UnsafeRawBufferPointer, into batch: inout Batch) throws {
        if !hasHadField { lookForField(in: line) }
        if let value = line.value(ofField: "data") {
            let size = (carried?.count ?? batch.openSize) + (hasData ? 1 : 0) + value.count
            guard size <= limit else { throw LineSplitter.TooLong() }
            if hasData { withUnsafeBytes(of: UInt8.lineFeed) { write($0, into: &batch) } }
            write(value, into: &batch)
            hasData = true
        } else if let value = line.value(ofField: "id") {
            guard value.find(0, from: 0) == value.count else { return }
            id = String(utf8: value)
            statesID = true
        } else if let value = line.value(ofField: "event") {
            if !value.equals(type) { type = String(utf8: value) }
            statesType = !value.isEmpty
        } else if let value = line.value(ofField: "retry") {
            guard value.allSatisfy(\.isDigit), let milliseconds = Double(String(utf8: value)) else { return }
            reconnectionTime = .milliseconds(Int64(min(milliseconds, 1e12)))
        } else {
            takeUnknown(line, into: &batch)
        }
    }

    /// Takes a line that the standard ignores. Some model servers report their errors in such lines.
    mutating func takeUnknown(_ line: UnsafeRawBufferPointer, into batch: inout Batch) {
        if let value = line.value(ofField: "error") { return batch.appendStrayError(ErrorForms.message(in: value)) }
        guard line.first != UInt8(ascii: ":") else { return }
        // An inner object is indented, so a brace at the margin gives up on one that was never closed.
        let first = bareObject == nil ? line.trimmed.first : line.first
        if first == UInt8(ascii: "{") { bareObject = BareObject(limit: limit) }
        guard bareObject?.append(line) == .ended else { return }
        if let message = bareObject.moveOut()?.errorMessage { batch.appendStrayError(message) }
    }

    /// Takes the last bytes of a body that has ended cleanly between events.
    mutating func finish(lastLine: UnsafeRawBufferPointer, into batch: inout Batch) {
        if !hasHadField { lookForField(in: lastLine) }
        takeUnknown(lastLine, into: &batch)
        if let message = bareObject.moveOut()?.cutErrorMessage { batch.appendStrayError(message) }
    }

    /// Takes a blank line. A block without data moves the ID, and is no event.
    @inline(__always)
    mutating func dispatch(into batch: inout Batch) {
        if carried != nil { carried.moveOut()?.withUnsafeBytes { batch.write($0) } }
        if hasData { batch.endEntry(.event, type: statesType ? type : "message", id: id, statesID: statesID) }
        if hasData { bareObject = nil }
        lastEventID = id
        statesID = false
        statesType = false
        hasData = false
    }

    /// Keeps the data of an event that the chunk did not complete.
    mutating func carryOver(from batch: Batch) {
        if hasData, carried == nil { carried = Array(batch.openData) }
    }

    private mutating func lookForField(in line: UnsafeRawBufferPointer) {
        hasHadField = line.isEventField
        guard !hasHadField, !line.trimmed.isEmpty else { return }
        linesBeforeField?.count += 1
        linesBeforeField = linesBeforeField ?? ForeignLines(start: String(excerptOf: line))
    }

    @inline(__always)
    private mutating func write(_ data: UnsafeRawBufferPointer, into batch: inout Batch) {
        if carried == nil { batch.write(data) } else { carried?.append(contentsOf: data) }
    }
}

extension UnsafeRawBufferPointer {
    /// Whether this line is a field of an event, or a comment.
    var isEventField: Bool {
        first == UInt8(ascii: ":") || ["data", "id", "event", "retry"].contains { value(ofField: $0) != nil }
    }

    /// What follows `name`, its colon and one space, if the line is that field.
    @inline(__always)
    fileprivate func value(ofField name: StaticString) -> UnsafeRawBufferPointer? {
        var start = name.utf8CodeUnitCount
        guard count >= start, (0..<start).allSatisfy({ self[$0] == name.utf8Start[$0] }) else { return nil }
        if start < count {
            guard self[start] == UInt8(ascii: ":") else { return nil }
            start += start + 1 < count && self[start + 1] == .space ? 2 : 1
        }
        return part(start, count)
    }
}
