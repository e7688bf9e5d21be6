import RunnelCore

/// How to read a feed's position from its messages, and how to ask the server to carry on from one.
///
/// ```swift
/// let cursor = FeedCursor<Alert>(parameter: "since") { $0.id }
/// ```
///
/// A message whose position is `nil` or empty leaves the feed's position as it was.
public struct FeedCursor<Message>: Sendable {
    var usesEventIDs: Bool = false
    var parameter: String?
    var position: (@Sendable (Message) -> String?)?
    var request: (@Sendable (Request, FeedPosition) throws -> Request)?

    /// The ID of each server-sent event. It is sent back as `Last-Event-ID`, or as ``StreamOptions/positionParameter``.
    public static var eventID: FeedCursor { FeedCursor(usesEventIDs: true) }

    /// The ``Inspection/position`` of each message, for a feed that is processed as bytes. It is sent back as an ID is.
    public static var inspected: FeedCursor { FeedCursor() }

    /// This cursor, with the position sent in any other way, such as in the body.
    ///
    /// - Parameter request: Given the first request and a position, returns the request that carries on from there.
    public func sending(by request: @escaping @Sendable (Request, FeedPosition) throws -> Request) -> FeedCursor {
        var cursor = self
        cursor.request = request
        return cursor
    }
}

extension FeedCursor {
    /// A cursor that sends the position as a query parameter, in the place of any that has that name.
    ///
    /// - Parameters:
    ///   - parameter: The name of the query parameter.
    ///   - position: Returns the position that a message states.
    public init(parameter: String, position: @escaping @Sendable (Message) -> String?) {
        self.init(usesEventIDs: false, parameter: parameter, position: position)
    }

    /// A cursor that sends the position in any other way, such as in a header or in the body.
    ///
    /// - Parameters:
    ///   - position: Returns the position that a message states.
    ///   - request: Given the first request and a position, returns the request that carries on from there.
    public init(
        position: @escaping @Sendable (Message) -> String?,
        request: @escaping @Sendable (Request, String) throws -> Request
    ) {
        self.init(usesEventIDs: false, position: position, request: { try request($0, $1.text) })
    }
}
