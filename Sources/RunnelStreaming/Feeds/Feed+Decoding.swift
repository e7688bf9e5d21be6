import RunnelCore

extension Feed where Element == ServerSentEvent {
    /// Decodes each event's data as JSON. With `eventTypes`, events of other types are skipped.
    public func decoding<Value: Decodable & Sendable>(
        _ type: Value.Type, eventTypes: Set<String>? = nil, coding: JSONCoding = .standard
    ) -> Feed<StreamEvent<Value>> {
        transformed { event in
            guard eventTypes?.contains(event.type) ?? true else { return nil }
            return StreamEvent(type: event.type, data: try event.decode(as: type, coding: coding), id: event.id)
        }
    }
}

extension Feed where Element == String {
    /// Decodes each line as JSON, skipping blank ones.
    public func decoding<Value: Decodable & Sendable>(_ type: Value.Type, coding: JSONCoding = .standard) -> Feed<
        Value
    > {
        transformed { line in
            line.utf8.allSatisfy(\.isBlank) ? Value?.none : try coding.decode(type, from: Data(line.utf8))
        }
    }
}
