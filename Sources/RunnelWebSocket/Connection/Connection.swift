import RunnelCore

/// An open client connection. Its reader holds only the driver, so releasing this closes the socket.
final class Connection: WebSocket, OwnWebSocket {
    let subprotocol: String?
    let coding: JSONCoding
    let driver: ConnectionDriver

    private let reader: Task<Void, Never>
    private let hasBeenClosed: Locked<Bool> = Locked(false)

    init(
        reading response: Response, writer: any ConnectionWriter, terms: Handshake.Terms, options: WebSocketOptions,
        clock: any Clock<Duration>
    ) {
        let machine = WebSocketMachine(peer: response.head.target.peer, options: options, deflate: terms.deflate)
        let driver = ConnectionDriver(machine, writer: writer, clock: clock)
        self.driver = driver
        subprotocol = terms.subprotocol
        coding = response.head.coding
        driver.start()
        // Compression takes long, and a body that has been wrapped runs the app's code, which might block.
        let isQuick = terms.deflate == nil && response.body.isFromEngine
        let body = response.body
        reader = writer.startReader(lendingTo: isQuick ? driver : nil) { await driver.read(body) }
    }

    deinit { reader.cancel() }

    var closeFrame: CloseFrame? { driver.read(\.peerClose) }
    var hasGivenMessage: Bool { driver.inbox.hasBeenRead }
    var unsentCount: Int { driver.read(\.unsentCount) }

    func confirmDelivery() async -> Bool { await driver.confirmDelivery() }

    func sendClose() { driver.sendClose(CloseFrame()) }

    func send(_ message: WebSocketMessage) async throws { try await driver.send(message) }

    func sendExpendable(_ message: WebSocketMessage) async throws { try await driver.send(message, isExpendable: true) }

    func receive() async throws -> WebSocketMessage? { try await driver.receive() }

    func takeWaitingMessage() -> WebSocketMessage? { driver.inbox.takeIfWaiting() }

    func lendMessages(to borrower: (any MessageBorrower)?) { driver.lendMessages(to: borrower) }

    func setTimeoutsPaused(_ isPaused: Bool) { driver.setTimeoutsPaused(isPaused) }

    /// Only the first call reports on the messages that were sent.
    func close(_ closeFrame: CloseFrame) async throws {
        guard closeFrame.isValid else {
            throw HTTPError.invalidRequest("That close code cannot be sent, or its reason has more than 123 bytes.")
        }
        let isFirst = !hasBeenClosed.replace(with: true)
        await driver.close(closeFrame)
        reader.cancel()
        await reader.value
        guard isFirst else { return }
        if let failure = driver.read(\.deliveryFailure) { throw failure }
    }
}
