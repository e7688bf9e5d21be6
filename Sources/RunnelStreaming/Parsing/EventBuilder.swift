import RunnelCore

/// Gathers the fields of one event after another.
struct EventBuilder: Sendable {
    let limit: Int
    var reconnectionTime: Duration?
    private(set) var lastEventID: String

    private var id: String
    private var type: String = ""
    /// The data of an event that began in an earlier chunk. Any other goes straight into its batch.
    private var carried: [UInt8]?
    private(set) var hasData: Bool = false

    init(lastEventID: String, limit: Int) {
        self.lastEventID = lastEventID
        self.limit = limit
        id = lastEventID
    }

    /// Takes a line that is not empty. Comments and unknown fields are ignored.
    mutating func take(_ line: UnsafeRawBufferPointer, into batch: inout Batch) throws {
        if let value = line.value(ofField: "data") {
            let size: Int = (carried?.count ?? batch.openSize) + (hasData ? 1 : 0) + value.count
            guard size <= limit else { throw LineSplitter.TooLong() }
            if hasData { withUnsafeBytes(of: UInt8.lineFeed) { write($0, into: &batch) } }
            write(value, into: &batch)
            hasData = true
        } else if let value = line.value(ofField: "id") {
            if !value.contains(0) { id = String(utf8: value) }
        } else if let value = line.value(ofField: "event") {
            type = String(utf8: value)
        } else if let value = line.value(ofField: "retry"), value.allSatisfy(\.isDigit),
            let milliseconds = Double(String(utf8: value))
        {
            reconnectionTime = .milliseconds(Int64(min(milliseconds, 1e12)))
        }
    }

    /// Takes a blank line. A block without data moves the ID, and is no event.
    mutating func dispatch(into batch: inout Batch) {
        if carried != nil { carried.moveOut()?.withUnsafeBytes { batch.write($0) } }
        if hasData { batch.endEntry(type: type.isEmpty ? "message" : type, id: id) }
        (lastEventID, type, hasData) = (id, "", false)
    }

    /// Keeps the data of an event that the chunk did not complete.
    mutating func carryOver(from batch: Batch) {
        if hasData, carried == nil { carried = Array(batch.openData) }
    }

    @inline(__always)
    private mutating func write(_ data: UnsafeRawBufferPointer, into batch: inout Batch) {
        if carried == nil { batch.write(data) } else { carried?.append(contentsOf: data) }
    }
}

extension UnsafeRawBufferPointer {
    /// What follows `name`, its colon and one space, if the line is that field.
    @inline(__always)
    fileprivate func value(ofField name: StaticString) -> UnsafeRawBufferPointer? {
        var start: Int = name.utf8CodeUnitCount
        guard count >= start, (0..<start).allSatisfy({ self[$0] == name.utf8Start[$0] }) else { return nil }
        if start < count {
            guard self[start] == UInt8(ascii: ":") else { return nil }
            start += start + 1 < count && self[start + 1] == .space ? 2 : 1
        }
        return UnsafeRawBufferPointer(rebasing: self[start...])
    }
}
