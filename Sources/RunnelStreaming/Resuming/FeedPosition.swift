import RunnelCore
import RunnelQuery

/// Where a server is asked to carry on.
public struct FeedPosition: Equatable, Sendable {
    /// The position. A number has its exact digits.
    public let text: String
    /// Whether its message had it as a JSON number; `nil` if that is not known, as for an event's ID.
    public let isNumber: Bool?

    /// Makes a position.
    public init(_ text: String, isNumber: Bool? = nil) {
        self.text = text
        self.isNumber = isNumber
    }

    /// The position as JSON: a number if it was one, and otherwise a string. `prefersNumber` decides if that is not known.
    public func json(prefersNumber: Bool = false) -> String {
        let couldBeNumber = text.withBytes { JSONView(UnsafeRawBufferPointer($0))?.kind == .number }
        return couldBeNumber && isNumber ?? prefersNumber ? text : JSONNode(text).text
    }
}
