/// The client's side of a WebSocket that is read as a feed.
public struct SocketSession: Sendable {
    /// How each connection is opened and kept. The retry policy is that of the feed's `StreamOptions`.
    public var options: WebSocketOptions = WebSocketOptions()
    /// What is done first on every connection, in order, such as a login and a subscription.
    public var opening: [SocketStep]
    /// What is sent once, after that. The feed fails unless all of it has been delivered.
    public var input: SocketInput?
    /// How long the server must be quiet after the end of the input before the socket is closed.
    ///
    /// By default that is two seconds, or ten if nothing has come since the last of the input. The socket stays open if the
    /// input was empty, or if the feed has a count, a duration or a required end marker.
    public var linger: Duration?
    /// A message that is sent at this interval once the opening is done, even while the reader is busy.
    public var heartbeat: (message: WebSocketMessage, interval: Duration)?
    /// Answers the server's own pings, as they arrive and even while the reader is busy.
    ///
    /// A message for which it returns any replies is filtered out, and one on which it throws is damaged.
    public var reply: (@Sendable (WebSocketMessage) throws -> [WebSocketMessage])?
    /// Whether a binary message that is gzip is decompressed first, within the limit on a message's size.
    public var decompressesMessages: Bool = false
    /// Whether each message is sent back.
    public var echoes: Bool = false
    /// Told of each close frame from the server.
    public var onClose: (@Sendable (CloseFrame) -> Void)?

    /// Makes a session.
    public init(opening: [SocketStep] = [], input: SocketInput? = nil) {
        self.opening = opening
        self.input = input
    }
}

/// Messages to send once, whichever connection is open when their turn comes.
public struct SocketInput: Sendable {
    /// The messages that are at hand and have not been taken. `isAll` says that no more could follow.
    public typealias Rest = (count: Int, isAll: Bool)

    let isInteractive: Bool
    let next: @Sendable () async throws -> WebSocketMessage?
    let countRest: @Sendable () async -> Rest

    /// These messages, for one loop.
    public init(_ messages: [WebSocketMessage]) {
        let rest = Locked(messages[...])
        self.init(next: { rest.withLock { $0.popFirst() } }, countRest: { (rest.current.count, true) })
    }

    /// Messages from any source.
    ///
    /// - Parameters:
    ///   - isInteractive: Whether a person types them, so that their end closes the socket at once.
    ///   - next: Returns the next message, or `nil` at the end. One call runs at a time, and is cancelled when the feed ends.
    ///   - countRest: Is asked after that, to know whether input was left unsent.
    public init(
        isInteractive: Bool = false, next: @escaping @Sendable () async throws -> WebSocketMessage?,
        countRest: @escaping @Sendable () async -> Rest = { (0, false) }
    ) {
        self.isInteractive = isInteractive
        self.next = next
        self.countRest = countRest
    }
}
