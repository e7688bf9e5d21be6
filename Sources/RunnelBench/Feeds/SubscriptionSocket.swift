import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// The messages of one WebSocket after another, for a subscriber that sends nothing but its subscription.
final class SubscriptionSocket: MessageSource {
    private let client: Client
    private let subscription: [WebSocketMessage]
    private let borrower: (any MessageBorrower)?
    private var socket: (any WebSocket)?
    private var isLending: Bool = false

    /// A `borrower` needs the source to be read on the engine's thread too.
    init(by client: Client, subscription: [WebSocketMessage], borrower: (any MessageBorrower)?) {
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
        return try await socket?.receive().map { Batch([$0]) } ?? Batch(end: .clean)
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
        (socket as? any OwnWebSocket)?.lendMessages(to: borrower)
    }
}

extension Batch {
    init(_ messages: [WebSocketMessage]) {
        self.init()
        for message in messages {
            let kind: FeedMessage.Kind = if case .text = message { .text } else { .binary }
            message.withBytes { append(kind, data: $0) }
        }
    }
}

extension WebSocketMessage {
    func withBytes(_ body: (UnsafeRawBufferPointer) -> Void) {
        switch self {
        case .text(let text): text.withBytes { body(UnsafeRawBufferPointer($0)) }
        case .binary(let data): data.withUnsafeBytes(body)
        }
    }
}
