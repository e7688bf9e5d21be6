import RunnelCore

/// How a WebSocket is opened and kept. Its connect, idle and total limits are the request's.
public struct WebSocketOptions: Sendable {
    /// The subprotocols to offer, in order of preference.
    public var subprotocols: [String]
    /// Whether permessage-deflate is offered. Messages of 1 KiB or more are then sent compressed.
    public var compresses: Bool = true
    /// The most bytes of one message, after inflating. Past it, the connection is closed with 1009.
    public var maxMessageSize: Int = 64 << 20
    /// The time between pings; `.never` for none.
    public var pingInterval: Duration = .seconds(20)
    /// How long the peer may stay silent after a ping. Time in which the app does not read is not counted.
    public var pingTimeout: Duration = .seconds(20)
    /// The limit for the close handshake.
    public var closeTimeout: Duration = .seconds(5)
    /// The waits between connections, and the failures that are worth another. Progress is a message received.
    public var retry: RetryPolicy = .reconnecting
    /// Told before each wait for another connection, with the wait and its cause.
    public var onWait: (@Sendable (Duration, any Error) -> Void)?
    /// Supplies the request of each connection after the first, given the first one. Use it to add a position or a fresh
    /// signature. What it throws is treated as a failure of that connection.
    public var reconnectRequest: (@Sendable (Request) async throws -> Request)?
    /// Told how many messages a connection has left unsent, when it is closed with some.
    public var onUnsent: (@Sendable (Int) -> Void)?

    /// Makes options.
    public init(subprotocols: [String] = []) { self.subprotocols = subprotocols }
}
