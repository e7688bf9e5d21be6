import RunnelCore

/// Gathers the fields of one event after another.
struct EventBuilder: Sendable {
    let limit: Int
    var reconnectionTime: Duration?
    private(set) var lastEventID: String

    private var id: String
    private var type: String = ""
    private var data: String?
    /// Counted apart from `data`, which grows when bytes that are not UTF-8 are replaced.
    private var size: Int = 0

    init(lastEventID: String, limit: Int) {
        self.lastEventID = lastEventID
        self.limit = limit
        id = lastEventID
    }

    var hasData: Bool { data != nil }

    /// Takes a line that is not empty. Comments and unknown fields are ignored.
    mutating func take(_ line: UnsafeRawBufferPointer) throws {
        if let value = line.value(ofField: "data") {
            size += value.count + (hasData ? 1 : 0)
            guard size <= limit else { throw LineSplitter.TooLong() }
            if hasData {
                data?.append("\n")
                data?.append(String(utf8: value))
            } else {
                data = String(utf8: value)
            }
        } else if let value = line.value(ofField: "id") {
            if value.find(0, from: 0) == value.count { id = String(utf8: value) }
        } else if let value = line.value(ofField: "event") {
            type = String(utf8: value)
        } else if let value = line.value(ofField: "retry"), value.allSatisfy(\.isDigit),
            let milliseconds = Double(String(utf8: value))
        {
            reconnectionTime = .milliseconds(Int64(min(milliseconds, 1e12)))
        }
    }

    /// Takes a blank line. A block without data moves the ID, and is no event.
    mutating func dispatch() -> ServerSentEvent? {
        lastEventID = id
        defer { (type, size) = ("", 0) }
        return data.moveOut().map { ServerSentEvent(type: type.isEmpty ? "message" : type, data: $0, id: id) }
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
