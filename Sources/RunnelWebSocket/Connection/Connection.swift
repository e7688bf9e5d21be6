import RunnelCore

/// An open client connection. Its tasks hold only the ``Session``, so releasing this ends them and closes the socket.
final class Connection: WebSocket, BufferingWebSocket {
    let subprotocol: String?

    let session: Session
    private let reader: Task<Void, Never>

    init(
        input: ResponseBody, outlet: any ByteOutlet, terms: Handshake.Terms, options: WebSocketOptions, peer: String,
        clock: any Clock<Duration>
    ) {
        let session: Session = Session(
            outlet: outlet, deflate: terms.deflate, options: options, peer: peer, clock: clock)
        (subprotocol, self.session) = (terms.subprotocol, session)
        reader = Task.detached { await session.run(reading: input) }
    }

    deinit { reader.cancel() }

    var closeFrame: CloseFrame? { session.state.read(\.closeFrame) }
    var hasGivenMessage: Bool { session.state.read(\.hasGivenMessage) }
    var hasWaitingMessage: Bool { session.state.read { !$0.inbox.isEmpty } }

    func send(_ message: WebSocketMessage) async throws { try await session.send(message) }

    func receive() async throws -> WebSocketMessage? { try await session.receive() }

    func takeWaitingMessage() -> WebSocketMessage? { session.state.update { $0.takeMessage() } }

    func close(_ closeFrame: CloseFrame) async throws {
        guard closeFrame.isValid else {
            throw HTTPError.invalidRequest("That close code cannot be sent, or its reason has more than 123 bytes.")
        }
        let isFirst: Bool = session.beginClosing(closeFrame)
        _ = try? await session.waiting(atMost: session.options.closeTimeout) { $0.isOver }
        reader.cancel()
        await reader.value
        if isFirst { try session.confirmDelivery() }
    }
}
