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
    /// Whether a socket that reconnects does so after any close. By default the codes 1000 and 1008 (policy) end it.
    public var reconnectsAlways: Bool = false

    /// Makes options.
    public init(subprotocols: [String] = []) { self.subprotocols = subprotocols }

    /// Whether another connection may follow one that has ended with `frame`, or without any.
    package func invitesReconnection(after frame: CloseFrame?) -> Bool {
        reconnectsAlways || (frame?.code != 1000 && frame?.code != 1008)
    }
}

extension Error {
    /// What a retry policy is to judge for this failure of an open socket; `nil` if it is the app's own.
    package var asSocketFailure: (any Error)? {
        let lost = HTTPError.connectionLost("\(self)")
        if self is WebSocketError { return lost }
        guard case .transport(let failure) = self as? HTTPError else { return nil }
        return failure.kind == .protocolViolation ? lost : self
    }
}
