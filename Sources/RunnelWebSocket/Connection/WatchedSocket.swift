import RunnelCore

/// Any socket, and what its user has seen of it, which decides whether to connect again.
final class WatchedSocket: WebSocket, BufferingWebSocket {
    private struct Seen {
        var message: Bool = false
        var end: Bool = false
        var failure: Bool = false
    }

    private let base: any WebSocket
    private let buffering: (any BufferingWebSocket)?
    private let seen: Locked<Seen> = Locked(Seen())

    init(_ base: any WebSocket) {
        self.base = base
        buffering = base as? any BufferingWebSocket
    }

    var subprotocol: String? { base.subprotocol }
    var coding: JSONCoding { base.coding }
    var closeFrame: CloseFrame? { base.closeFrame }
    var hasGivenMessage: Bool { seen.current.message || buffering?.hasGivenMessage == true }
    var sawEnd: Bool { seen.current.end }

    func send(_ message: WebSocketMessage) async throws { try await watching { try await base.send(message) } }

    func receive() async throws -> WebSocketMessage? {
        let message = try await watching(base.receive)
        seen.withLock { if message == nil { $0.end = true } else { $0.message = true } }
        return message
    }

    func takeWaitingMessage() -> WebSocketMessage? { buffering?.takeWaitingMessage() }

    func close(_ closeFrame: CloseFrame) async throws { try await base.close(closeFrame) }

    /// The handshake has its own deadline, and is owed to the peer even when the task has been cancelled.
    func closeUncancelled() async throws { try await Task { [base] in try await base.close() }.value }

    /// `nil` if the error is the app's own.
    func causeToReconnect(after error: any Error) -> (any Error)? {
        seen.current.failure || sawEnd ? error.asSocketFailure : nil
    }

    private func watching<Value>(_ work: () async throws -> Value) async throws -> Value {
        do {
            return try await work()
        } catch {
            seen.withLock { $0.failure = true }
            throw error
        }
    }
}

/// A socket that reads ahead of its app. Taking a message that waits is a fast path, for which a loop need not suspend.
package protocol BufferingWebSocket: AnyObject, Sendable {
    /// Whether a message has been taken, by either way.
    var hasGivenMessage: Bool { get }

    func takeWaitingMessage() -> WebSocketMessage?
}

/// Reads a socket's messages on the engine's thread, in the place of the task that waits for them.
package protocol MessageBorrower: WorkingSetOwner, Sendable {
    /// `age` is how long their bytes had waited to be read. If it throws, the socket begins to close.
    func read(lent messages: [WebSocketMessage], age: Duration) throws
}

/// A socket of Runnel's own, which can say more about its connection than the protocol asks.
package protocol OwnWebSocket: BufferingWebSocket {
    /// How many messages were not written while the server was listening.
    var unsentCount: Int { get }

    /// Pings, and returns whether the server has answered. It has then read all that was sent before.
    func confirmDelivery() async -> Bool

    /// As `send`, for a message such as a heartbeat, whose loss is none. It is left out of `unsentCount`.
    func sendExpendable(_ message: WebSocketMessage) async throws

    /// Sends our close frame. Unlike with `close`, no message that comes before the server's is dropped.
    func sendClose()

    /// Lets the engine's thread pass messages to `borrower` as it reads them, unless others are waiting to be received.
    func lendMessages(to borrower: (any MessageBorrower)?)

    /// While paused, time counts toward neither the idle limit nor the ping limit.
    func setTimeoutsPaused(_ isPaused: Bool)
}
