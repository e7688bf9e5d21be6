/// A JSON encoder and its decoder. The ready-made ones read ISO 8601 dates with or without fractions of a second.
public struct JSONCoding: Sendable {
    private let encoder: JSONEncoder
    private let decoder: JSONDecoder

    /// Uses coders of your own. Do not change them afterwards.
    public init(encoder: JSONEncoder = JSONEncoder(), decoder: JSONDecoder = JSONDecoder()) {
        self.encoder = encoder
        self.decoder = decoder
    }

    /// Keys as they are in Swift.
    public static let standard: JSONCoding = JSONCoding(snakeCase: false)
    /// `user_name` in JSON for `userName` in Swift.
    public static let snakeCase: JSONCoding = JSONCoding(snakeCase: true)

    /// Encodes a value.
    public func encode(_ value: some Encodable) throws -> Data { try encoder.encode(value) }

    /// Decodes a value, or throws ``HTTPError/decoding(_:)`` with the key path.
    public func decode<Value: Decodable>(_ type: Value.Type, from data: Data) throws -> Value {
        do {
            return try decoder.decode(type, from: data)
        } catch {
            throw HTTPError.decoding(DecodingFailure(error, body: data))
        }
    }

    private init(snakeCase: Bool) {
        self.init()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        encoder.keyEncodingStrategy = snakeCase ? .convertToSnakeCase : .useDefaultKeys
        encoder.dateEncodingStrategy = .custom { try Self.encode(date: $0, to: $1) }
        decoder.keyDecodingStrategy = snakeCase ? .convertFromSnakeCase : .useDefaultKeys
        decoder.dateDecodingStrategy = .custom { try Self.decodeDate(from: $0) }
    }

    private static func encode(date: Date, to encoder: any Encoder) throws {
        let seconds: Double = date.timeIntervalSince1970
        // The formatter cuts off instead of rounding, which would turn .123 into .122.
        let rounded: Date = date.addingTimeInterval(0.0005)
        try rounded.formatted(Date.ISO8601FormatStyle(includingFractionalSeconds: seconds != seconds.rounded()))
            .encode(to: encoder)
    }

    private static func decodeDate(from decoder: any Decoder) throws -> Date {
        let text: String = try String(from: decoder)
        let style: Date.ISO8601FormatStyle = .init(includingFractionalSeconds: text.utf8.contains(UInt8(ascii: ".")))
        guard let date = try? style.parse(text) else {
            let problem: String = "\"\(String(excerptOf: text.utf8))\" is not an ISO 8601 date."
            throw DecodingError.dataCorrupted(.init(codingPath: decoder.codingPath, debugDescription: problem))
        }
        return date
    }
}
