import RunnelCore
import RunnelQuery

extension Feed where Element == ServerSentEvent {
    /// Decodes each event's data as JSON. Events with empty data are skipped, and with `eventTypes` so are other types.
    public func decoding<Value: Decodable & Sendable>(
        _ type: Value.Type, eventTypes: Set<String>? = nil, coding: JSONCoding? = nil
    ) -> Feed<StreamEvent<Value>> {
        transformingBytes(of: { $0 }) { eventType, id, data, clientCoding in
            guard eventTypes?.contains(eventType) ?? true, !data.allSatisfy(\.isWhitespace) else { return nil }
            let value = try (coding ?? clientCoding).decode(type, from: Data(data))
            return StreamEvent(type: eventType, data: value, id: id)
        }
    }

    /// Decodes each event with a closure, which can choose a Swift type for each event type.
    ///
    /// ```swift
    /// let changes = client.events(for: request).decoding { event -> Change? in
    ///     switch event.type {
    ///     case "added": .added(try event.decode(as: Item.self))
    ///     case "removed": .removed(id: try event.decode(as: Int.self))
    ///     default: nil
    ///     }
    /// }
    /// ```
    ///
    /// - Parameter decode: Returns an event's value, or `nil` to skip it. Events with empty data are skipped before it.
    public func decoding<Value: Sendable>(with decode: @escaping @Sendable (ServerSentEvent) throws -> Value?)
        -> Feed<Value>
    {
        transformed { event, _ in event.data.utf8.allSatisfy(\.isWhitespace) ? Value?.none : try decode(event) }
    }
}

extension Feed where Element == String {
    /// Decodes each line as JSON, skipping blank ones.
    public func decoding<Value: Decodable & Sendable>(_ type: Value.Type, coding: JSONCoding? = nil)
        -> Feed<Value>
    {
        transformingBytes(of: { ServerSentEvent(data: $0) }) { _, _, line, clientCoding in
            if line.allSatisfy(\.isBlank) { return Value?.none }
            return .some(try (coding ?? clientCoding).decode(type, from: Data(line.droppingRecordSeparator)))
        }
    }

    /// Decodes each line with a closure.
    ///
    /// - Parameter decode: Returns a line's value, or `nil` to skip it. Blank lines are skipped before it.
    public func decoding<Value: Sendable>(with decode: @escaping @Sendable (String) throws -> Value?) -> Feed<Value> {
        transformed { line, _ in line.utf8.allSatisfy(\.isBlank) ? Value?.none : try decode(line) }
    }
}
