import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// The messages of one WebSocket after another, for a subscriber that sends nothing but its subscription.
final class SubscriptionSocket: MessageSource {
    /// Takes messages on the engine's thread, and how long they had waited. What it throws ends the connection.
    typealias Borrower = @Sendable (Batch, _ age: Duration) throws -> Void

    private let client: Client
    private let subscription: [WebSocketMessage]
    private let borrower: Borrower?
    private var socket: (any WebSocket)?
    private var isLending: Bool = false

    /// A `borrower` needs the source to be read on the engine's thread too.
    init(by client: Client, subscription: [WebSocketMessage], borrower: Borrower?) {
        self.client = client
        self.subscription = subscription
        self.borrower = borrower
    }

    func open(_ request: Request, from position: FeedPosition?) async throws -> ResponseHead {
        disconnect()
        // A task keeps its deepest stack for life, so the pipeline runs on one that ends.
        let client = client
        async let pending = client.openWebSocket(request, options: .underLoad)
        let opened = try await pending
        for message in subscription { try await opened.send(message) }
        socket = opened
        return ResponseHead(status: 101)
    }

    func next() async throws -> Batch {
        if !isLending { startLending() }
        return try await socket?.receive().map { Self.batch(of: [$0]) } ?? Batch(end: .clean)
    }

    func causeToReconnect(after error: any Error) -> (any Error)? { error.asSocketFailure ?? error }

    func disconnect() {
        (socket.moveOut() as? any OwnWebSocket)?.lendMessages(to: nil)
        isLending = false
    }

    func close(after ending: FeedEnding?) {
        (socket as? any OwnWebSocket)?.sendClose()
        disconnect()
    }

    private func startLending() {
        isLending = true
        guard let borrower, let socket = socket as? any OwnWebSocket else { return }
        socket.lendMessages { [weak socket] messages, age in
            do { try borrower(Self.batch(of: messages), age) } catch { socket?.sendClose() }
        }
    }

    private static func batch(of messages: [WebSocketMessage]) -> Batch {
        var batch = Batch()
        for message in messages {
            switch message {
            case .text(let text): text.withBytes { batch.append(.text, data: UnsafeRawBufferPointer($0)) }
            case .binary(let data): data.withUnsafeBytes { batch.append(.binary, data: $0) }
            }
        }
        return batch
    }
}
