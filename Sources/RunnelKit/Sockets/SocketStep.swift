/// One step of what opens each connection of a ``SocketSession``, such as a login or the wait for its answer.
public struct SocketStep: Sendable {
    enum Action {
        case send(WebSocketMessage)
        case make(@Sendable (FeedPosition?) async throws -> [WebSocketMessage])
        case expect(limit: Duration, @Sendable (WebSocketMessage) throws -> Bool)
    }

    let action: Action

    /// Sends text.
    public static func text(_ text: String) -> SocketStep { SocketStep(action: .send(.text(text))) }

    /// Sends bytes.
    public static func binary(_ data: Data) -> SocketStep { SocketStep(action: .send(.binary(data))) }

    /// Sends messages that are made for each connection, such as a signed login or a subscription with the position.
    ///
    /// - Parameter make: Is given the position to carry on from, if there is one. What it throws ends the feed, unless
    ///   that is a `TransientError` and the opening has succeeded before.
    public static func send(_ make: @escaping @Sendable (FeedPosition?) async throws -> [WebSocketMessage])
        -> SocketStep
    {
        SocketStep(action: .make(make))
    }

    /// Waits for a message, which is then filtered out. Those before it are handed out as usual.
    ///
    /// - Parameters:
    ///   - limit: After this long the connection fails with a timeout. It is made again if the opening has succeeded before.
    ///   - matches: Whether a message is the one. One on which it throws is damaged.
    public static func expect(
        within limit: Duration = .seconds(10), _ matches: @escaping @Sendable (WebSocketMessage) throws -> Bool
    ) -> SocketStep {
        SocketStep(action: .expect(limit: limit, matches))
    }

    var isWait: Bool { if case .expect = action { true } else { false } }
    var isGivenPosition: Bool { if case .make = action { true } else { false } }
}
