/// A JSON encoder and its decoder. The ready-made ones read ISO 8601 dates with or without fractions of a second.
///
/// Set ``Client/coding`` to use one pair for a whole client, or pass `coding:` to a single call.
public struct JSONCoding: Sendable {
    /// A class, so that the coding takes one word in each request and each response.
    private final class Coders: Sendable {
        let encoder: JSONEncoder
        let decoder: JSONDecoder

        init(encoder: JSONEncoder, decoder: JSONDecoder) {
            self.encoder = encoder
            self.decoder = decoder
        }
    }

    private let coders: Coders

    /// Uses coders of your own. Do not change them afterwards.
    public init(encoder: JSONEncoder = JSONEncoder(), decoder: JSONDecoder = JSONDecoder()) {
        coders = Coders(encoder: encoder, decoder: decoder)
    }

    /// Keys as they are in Swift.
    public static let standard: JSONCoding = make(snakeCase: false)
    /// `user_name` in JSON for `userName` in Swift.
    public static let snakeCase: JSONCoding = make(snakeCase: true)

    /// Encodes a value.
    public func encode(_ value: some Encodable) throws -> Data {
        try coders.encoder.encode(value)
    }

    /// Decodes a value, or throws ``HTTPError/decoding(_:)`` with the key path.
    public func decode<Value: Decodable>(_ type: Value.Type, from data: Data) throws -> Value {
        do {
            return try coders.decoder.decodeUntrusted(type, from: data)
        } catch {
            throw HTTPError.decoding(DecodingFailure(error, body: data))
        }
    }

    private static func make(snakeCase: Bool) -> JSONCoding {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        encoder.keyEncodingStrategy = snakeCase ? .convertToSnakeCase : .useDefaultKeys
        encoder.dateEncodingStrategy = .custom { try encode(date: $0, to: $1) }
        let decoder = JSONDecoder()
        decoder.keyDecodingStrategy = snakeCase ? .convertFromSnakeCase : .useDefaultKeys
        decoder.dateDecodingStrategy = .custom { try decodeDate(from: $0) }
        return JSONCoding(encoder: encoder, decoder: decoder)
    }

    private static func encode(date: Date, to encoder: any Encoder) throws {
        let seconds: Double = date.timeIntervalSince1970
        // The formatter cuts off instead of rounding, which would turn .123 into .122.
        let rounded = date.addingTimeInterval(0.0005)
        try rounded.formatted(Date.ISO8601FormatStyle(includingFractionalSeconds: seconds != seconds.rounded()))
            .encode(to: encoder)
    }

    private static func decodeDate(from decoder: any Decoder) throws -> Date {
        let text = try String(from: decoder)
        let style: Date.ISO8601FormatStyle = .init(includingFractionalSeconds: text.utf8.contains(UInt8(ascii: ".")))
        guard let date = try? style.parse(text) else {
            let problem = "\"\(String(excerptOf: text.utf8))\" is not an ISO 8601 date."
            throw DecodingError.dataCorrupted(.init(codingPath: decoder.codingPath, debugDescription: problem))
        }
        return date
    }
}
