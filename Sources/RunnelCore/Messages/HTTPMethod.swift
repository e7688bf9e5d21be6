/// A request method.
public struct HTTPMethod: Hashable, Sendable, CustomStringConvertible {
    /// The method as it is sent. Letter case matters.
    public let name: String

    /// Makes any method. One that is not an HTTP token is refused when it is sent.
    public init(_ name: String) { self.name = name }

    /// `GET`
    public static let get: HTTPMethod = HTTPMethod("GET")
    /// `HEAD`
    public static let head: HTTPMethod = HTTPMethod("HEAD")
    /// `POST`
    public static let post: HTTPMethod = HTTPMethod("POST")
    /// `PUT`
    public static let put: HTTPMethod = HTTPMethod("PUT")
    /// `PATCH`
    public static let patch: HTTPMethod = HTTPMethod("PATCH")
    /// `DELETE`
    public static let delete: HTTPMethod = HTTPMethod("DELETE")
    /// `OPTIONS`
    public static let options: HTTPMethod = HTTPMethod("OPTIONS")

    /// Whether the method only reads (RFC 9110, section 9.2.1).
    package var isSafe: Bool { self == .get || self == .head || self == .options || name == "TRACE" }

    /// Whether sending it twice does what sending it once does (RFC 9110, section 9.2.2).
    package var isIdempotent: Bool { isSafe || self == .put || self == .delete }

    /// The method's name.
    public var description: String { name }
}
