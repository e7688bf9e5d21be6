import RunnelCore

/// One event of a feed, whose data is text or has been decoded.
public struct StreamEvent<Payload: Sendable>: Sendable {
    /// The `event` field; "message" if there was none.
    public var type: String
    /// The `data` lines, joined by line feeds, or the value decoded from them.
    public var data: Payload
    /// The last event ID, which lasts until the server sets another; empty if there has been none.
    public var id: String
    /// The coding of the client that received it; `nil` for an event that was made otherwise.
    @usableFromInline var coding: JSONCoding?

    /// Makes an event.
    @inlinable
    public init(type: String = "message", data: Payload, id: String = "") {
        self.type = type
        self.data = data
        self.id = id
    }
}

extension StreamEvent: Equatable where Payload: Equatable {
    /// Compares the type, the data and the ID.
    public static func == (left: StreamEvent, right: StreamEvent) -> Bool {
        left.type == right.type && left.data == right.data && left.id == right.id
    }
}

extension StreamEvent: Hashable where Payload: Hashable {
    /// Hashes the type, the data and the ID.
    public func hash(into hasher: inout Hasher) {
        hasher.combine(type)
        hasher.combine(data)
        hasher.combine(id)
    }
}

/// An event as the server sent it.
public typealias ServerSentEvent = StreamEvent<String>

extension StreamEvent where Payload == String {
    /// Decodes the data as JSON, by default with the coding of the client that received the event.
    public func decode<Value: Decodable>(as type: Value.Type, coding: JSONCoding? = nil) throws -> Value {
        try (coding ?? self.coding ?? .standard).decode(type, from: Data(data.utf8))
    }
}
