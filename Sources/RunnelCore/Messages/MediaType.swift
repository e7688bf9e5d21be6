/// A media type such as `text/plain; charset=utf-8`. Two are equal when their type and subtype are.
public struct MediaType: Hashable, Sendable, ExpressibleByStringLiteral, CustomStringConvertible {
    /// The whole text, with its parameters.
    public let description: String
    /// The type and subtype in lower case, without parameters.
    public let essence: String

    /// Reads a `Content-Type` value.
    public init(_ text: String) {
        description = text
        essence = text.cut(at: ";").before.trimmed.lowercased()
    }

    /// Reads a literal.
    public init(stringLiteral text: String) { self.init(text) }

    /// `application/json`
    public static let json: MediaType = "application/json"
    /// `application/x-www-form-urlencoded`
    public static let form: MediaType = "application/x-www-form-urlencoded"
    package static let eventStream: MediaType = "text/event-stream"
    /// `application/octet-stream`
    public static let binary: MediaType = "application/octet-stream"
    /// `text/plain; charset=utf-8`
    public static let text: MediaType = "text/plain; charset=utf-8"

    /// The value of a parameter such as `charset`, without its quotes.
    public subscript(parameter name: String) -> String? { HeaderParameters(description)[name] }

    /// Compares type and subtype.
    public static func == (left: MediaType, right: MediaType) -> Bool { left.essence == right.essence }

    /// Hashes type and subtype.
    public func hash(into hasher: inout Hasher) { hasher.combine(essence) }
}
