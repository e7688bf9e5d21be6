import RunnelCore

/// What the reader, the keep-alive and the app's tasks share for one connection.
final class Session: Sendable {
    /// How much may wait for the socket before a send waits, and for the app before the socket is not read.
    static let sendLimit: Int = 256 << 10
    static let inboxLimit: Int = 1 << 20

    struct State {
        var inbox: Inbox = Inbox()
        /// How the messages end, once those in the inbox have been taken.
        var end: Result<Void, any Error>?
        var closeFrame: CloseFrame?
        /// The app has read to the end or is closing, so it has nothing more to say.
        var isAppDone: Bool = false
        var isClosing: Bool = false
        var isOver: Bool = false
        /// Counts signs of life: bytes from the peer, and waits for the app.
        var pulse: Int = 0
        /// A message has gone out since the last one was taken.
        var spokeLast: Bool = false
        var hasGivenMessage: Bool = false

        var hasRoom: Bool { inbox.size < Session.inboxLimit || isClosing }

        mutating func takeMessage() -> WebSocketMessage? {
            guard let message = inbox.take() else { return nil }
            (spokeLast, hasGivenMessage) = (false, true)
            return message
        }
    }

    let state: Condition<State> = Condition(State())
    let options: WebSocketOptions
    let outlet: any ByteOutlet
    let deflate: DeflateParameters?
    let peer: String
    let clock: any Clock<Duration>

    /// Locked while a frame is made and queued, so frames leave in the order of their compression. `nil` after a close.
    private let encoder: Locked<FrameEncoder?>
    /// Shared by the reader and its shortcut, which never run at once.
    let decoder: Locked<FrameDecoder>

    init(
        outlet: any ByteOutlet, deflate: DeflateParameters?, options: WebSocketOptions, peer: String,
        clock: any Clock<Duration>
    ) {
        (self.outlet, self.deflate, self.options, self.peer, self.clock) = (outlet, deflate, options, peer, clock)
        encoder = Locked(FrameEncoder(role: .client, deflate: deflate))
        decoder = Locked(FrameDecoder(role: .client, deflate: deflate, maxMessageSize: options.maxMessageSize))
    }

    func send(_ message: WebSocketMessage) async throws {
        do {
            try Task.checkCancellation()
            try await outlet.drain(to: Self.sendLimit)
            try put(.message(message))
            state.update { $0.spokeLast = true }
            try await outlet.drain(to: Self.sendLimit)
        } catch let error as HTTPError {
            // The reader is about to find out why the connection has gone.
            _ = try? await waiting(atMost: .seconds(1)) { $0.end != nil }
            throw ending ?? error
        }
    }

    func receive() async throws -> WebSocketMessage? {
        if state.read({ $0.spokeLast && $0.inbox.isEmpty }) { outlet.awaitAnswer() }
        while true {
            try Task.checkCancellation()
            let (message, end): (WebSocketMessage?, Result<Void, any Error>?) = state.update { state in
                if let message = state.takeMessage() { return (message, nil) }
                if state.end != nil { (state.isAppDone, state.spokeLast) = (true, false) }
                return (nil, state.end)
            }
            if let message { return message }
            if try end?.get() != nil { return nil }
            try await state.wait { !$0.inbox.isEmpty || $0.end != nil }
        }
    }

    /// Queues one frame. Nothing follows a close.
    func put(_ frame: WebSocketEvent) throws {
        try encoder.withLock { encoder in
            guard let bytes = try encoder?.encode(frame) else { throw ending ?? WebSocketError(CloseFrame()) }
            if case .close = frame { encoder = nil }
            try outlet.enqueue(bytes)
        }
    }

    /// Returns whether this is the first call. If the peer has ended already, the reader sends the answer.
    func beginClosing(_ closeFrame: CloseFrame) -> Bool {
        let (isFirst, isOpen): (Bool, Bool) = state.update { state in
            defer { (state.isClosing, state.isAppDone) = (true, true) }
            return (!state.isClosing, state.end == nil)
        }
        if isOpen { try? put(.close(closeFrame)) }
        return isFirst
    }

    /// Throws if the app's last word may have been lost: it is still queued, or the connection failed after it.
    func confirmDelivery() throws {
        let (spokeLast, end): (Bool, Result<Void, any Error>?) = state.read { ($0.spokeLast, $0.end) }
        guard spokeLast else { return }
        if case .failure(let error) = end, !(error is CancellationError) { throw error }
        if outlet.backlog > 0, state.read(\.closeFrame) == nil {
            throw HTTPError.connectionLost("\(peer) did not take the last messages before the close.")
        }
    }

    /// Waits for a state, and throws after `limit`.
    func waiting(atMost limit: Duration, until isReady: @escaping @Sendable (State) -> Bool) async throws {
        guard !state.read(isReady) else { return }
        try await withTimeLimit(limit, on: clock, timeout: { CancellationError() }) { [state] in
            try await state.wait(until: isReady)
        }
    }

    /// Why nothing more can be sent.
    private var ending: (any Error)? {
        state.read { state in
            if case .failure(let error) = state.end, !(error is CancellationError) { return error }
            return state.closeFrame.map(WebSocketError.init)
        }
    }
}
