import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// The messages of one WebSocket after another, for a subscriber that sends nothing but its subscription.
final class SubscriptionSocket: MessageSource {
    private let client: Client
    private let subscription: [WebSocketMessage]
    private var socket: (any WebSocket)?

    init(by client: Client, subscription: [WebSocketMessage]) {
        self.client = client
        self.subscription = subscription
    }

    func open(_ request: Request, from position: FeedPosition?) async throws -> ResponseHead {
        socket = nil
        // A task keeps its deepest stack for life, so the pipeline runs on one that ends.
        let client = client
        async let pending = client.openWebSocket(request, options: .underLoad)
        let opened = try await pending
        for message in subscription { try await opened.send(message) }
        socket = opened
        return ResponseHead(status: 101)
    }

    func next() async throws -> Batch {
        guard let message = try await socket?.receive() else { return Batch(end: .clean) }
        var batch = Batch()
        switch message {
        case .text(let text): text.withBytes { batch.append(.text, data: UnsafeRawBufferPointer($0)) }
        case .binary(let data): data.withUnsafeBytes { batch.append(.binary, data: $0) }
        }
        return batch
    }

    func causeToReconnect(after error: any Error) -> (any Error)? { error.asSocketFailure ?? error }

    func disconnect() { socket = nil }

    func close(after ending: FeedEnding?) {
        (socket as? any OwnWebSocket)?.sendClose()
        socket = nil
    }
}
