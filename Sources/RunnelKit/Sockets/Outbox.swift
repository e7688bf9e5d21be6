/// Sends a session's input over whichever connection is open, and keeps the tally. It outlives any one connection.
final class Outbox: Sendable {
    struct State {
        var tally: DeliveryTally = DeliveryTally()
        /// How the input has ended, once it has.
        fileprivate(set) var end: Result<Void, any Error>?
        /// Whether a message has come since the latest input went out.
        var hasReply: Bool = false

        /// The connection that takes input now.
        fileprivate var socket: (any WebSocket)?
        fileprivate var isSending: Bool = false
        /// Whether a message has been taken from the input, and not sent yet.
        fileprivate var holdsMessage: Bool = false
    }

    let state = Condition(State())

    private let input: SocketInput?
    private let sender: Locked<Task<Void, Never>?> = Locked(nil)

    init(_ input: SocketInput?) { self.input = input }

    deinit { sender.current?.cancel() }

    /// Lets input go to `socket`. The first call starts to read it, after `pause`.
    func attach(_ socket: any WebSocket, after pause: @escaping @Sendable () async -> Void) {
        state.update { $0.socket = socket }
        guard let input else { return }
        sender.withLock { $0 = $0 ?? Task { [state] in await Self.send(input, by: state, after: pause) } }
    }

    /// Keeps further input for another connection.
    func detach() { state.update { $0.socket = nil } }

    /// Call it once the socket has been closed, which ends a send that is waiting.
    func waitForSend() async { await state.waitIgnoringCancellation { !$0.isSending } }

    /// Has `socket` confirm what has been sent, so that little is in doubt if it is lost.
    func confirmDeliveries(over socket: any OwnWebSocket) async {
        while (try? await state.wait { $0.tally.sent > $0.tally.confirmed }) != nil {
            let sent = state.read { $0.tally.sent }
            guard await socket.confirmDelivery() else { return }
            state.update { $0.tally.confirmed = sent }
        }
    }

    /// Stops reading the input.
    func stop() async {
        let task = sender.current
        task?.cancel()
        await task?.value
    }

    /// The input that no connection has taken. Call it after `stop`.
    func countRest() async -> SocketInput.Rest {
        let (holdsMessage, hasEnded) = state.read { ($0.holdsMessage, $0.end != nil) }
        let rest = hasEnded ? nil : await input?.countRest()
        return ((rest?.count ?? 0) + (holdsMessage ? 1 : 0), rest?.isAll ?? true)
    }

    private static func send(_ input: SocketInput, by state: Condition<State>, after pause: () async -> Void) async {
        do {
            await pause()
            while let message = try await input.next() {
                state.update { $0.holdsMessage = true }
                while try await !offer(message, by: state) {}
            }
            try Task.checkCancellation()
            state.update { $0.end = .success(()) }
        } catch {
            if !Task.isCancelled { state.update { $0.end = .failure(error) } }
        }
    }

    /// Returns whether a connection has taken `message`. The reader reports why one has not.
    private static func offer(_ message: WebSocketMessage, by state: Condition<State>) async throws -> Bool {
        try await state.wait { $0.socket != nil }
        try Task.checkCancellation()
        let socket = state.update { state in
            (state.isSending, state.hasReply) = (state.socket != nil, false)
            return state.socket
        }
        guard let socket else { return false }
        // Input is no answer to what came before the server's close, so it waits for another connection.
        let isTaken = socket.closeFrame == nil ? (try? await socket.send(message)) != nil : false
        state.update { state in
            (state.isSending, state.holdsMessage) = (false, !isTaken)
            if isTaken { state.tally.countInput() } else { state.socket = nil }
        }
        return isTaken
    }
}
