import RunnelCore

/// A message that could not be used, as it came, with the reason. As JSON it is one line of a ``DeadLetterFile``.
public struct DeadLetter: Equatable, Sendable {
    /// Its own position, or else the feed's; `nil` if there was none.
    public let position: String?
    /// An event's type; otherwise empty.
    public let event: String
    /// Its bytes.
    public let data: Data
    /// Why it could not be used.
    public let reason: String

    init(_ message: FeedPlace.SavedMessage, reason: String) {
        position = message.position.isEmpty ? nil : message.position
        event = message.type
        data = message.data
        self.reason = reason
    }
}

extension DeadLetter: Codable {
    private enum CodingKeys: CodingKey {
        case version, position, event, data, base64, reason
    }

    private static let version: Int = 1

    /// Reads a line that this release or an earlier one has written.
    public init(from decoder: any Decoder) throws {
        let values = try decoder.container(keyedBy: CodingKeys.self)
        try values.requireVersion(upTo: Self.version, forKey: .version)
        position = try values.decodeIfPresent(String.self, forKey: .position)
        event = try values.decode(String.self, forKey: .event)
        reason = try values.decode(String.self, forKey: .reason)
        let bytes = try values.decodeIfPresent(String.self, forKey: .base64).flatMap { Data(base64Encoded: $0) }
        data = try bytes ?? Data(values.decode(String.self, forKey: .data).utf8)
    }

    /// Writes the data as text, and in Base64 too if it is not UTF-8.
    public func encode(to encoder: any Encoder) throws {
        var values = encoder.container(keyedBy: CodingKeys.self)
        try values.encode(Self.version, forKey: .version)
        try values.encode(position, forKey: .position)
        try values.encode(event, forKey: .event)
        try values.encode(String(utf8: data), forKey: .data)
        if !data.withUnsafeBytes(UTF8Validator.isValid) {
            try values.encode(data.base64EncodedString(), forKey: .base64)
        }
        try values.encode(reason, forKey: .reason)
    }
}

extension KeyedDecodingContainer {
    func requireVersion(upTo latest: Int, forKey key: Key) throws {
        guard try decode(Int.self, forKey: key) > latest else { return }
        throw DecodingError.dataCorruptedError(forKey: key, in: self, debugDescription: "It is from a later release.")
    }
}
