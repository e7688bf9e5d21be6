/// One connection of a ``SocketSession``: it reads the messages in batches, and closes once the input is through.
final class SessionConnection: Sendable {
    private struct State {
        /// Since when nothing has come; `nil` while the reader is dealing with messages, however slow it is.
        var quietSince: Duration? = .zero
        /// The close handshake, once it has begun. Its value is its failure.
        var closing: Task<(any Error)?, Never>?
        /// Whether our close frame went out before the server's came; `nil` until one has.
        var isClosingByUs: Bool?
    }

    /// About as much as one chunk of a stream brings.
    private static let batchLimit: (bytes: Int, messages: Int) = (256 << 10, 4096)
    private static let usualLinger: Duration = .seconds(2)
    private static let replyWait: Duration = .seconds(10)

    let socket: any WebSocket
    let dialogue: Dialogue

    private let own: (any OwnWebSocket)?
    private let session: SocketSession
    private let outbox: Outbox
    private let stopwatch: Stopwatch
    private let state = Locked(State())

    init(
        _ socket: any WebSocket, session: SocketSession, from position: FeedPosition?, outbox: Outbox,
        clock: any Clock<Duration>
    ) {
        dialogue = Dialogue(on: socket, session: session, from: position, outbox: outbox, clock: clock)
        self.socket = socket
        self.session = session
        self.outbox = outbox
        own = socket as? any OwnWebSocket
        stopwatch = Stopwatch(clock)
    }

    var isClosingByUs: Bool { state.current.isClosingByUs == true }
    var unwrittenCount: Int { own?.unsentCount ?? 0 }

    /// The next message with those that have arrived behind it; `nil` after a normal close.
    func receive() async throws -> Batch? {
        state.withLock { $0.quietSince = $0.quietSince ?? stopwatch.elapsed }
        guard let first = try await dialogue.receive() else { return nil }
        state.withLock { $0.quietSince = nil }
        // The next `receive` reports a failure, after the messages that came before it.
        if session.echoes { try? await socket.send(first.message) }
        var batch = Batch()
        batch.append(first)
        while !session.echoes, batch.size < Self.batchLimit.bytes, batch.count < Self.batchLimit.messages,
            let message = dialogue.takeWaitingMessage()
        {
            batch.append(message)
        }
        return batch
    }

    func confirmDeliveries() async {
        if let own { await outbox.confirmDeliveries(over: own) }
    }

    /// Closes the socket after the end of the input. Unless `lingers`, only a person's or a failed input ends it.
    func closeAfterInput(lingers: Bool) async throws {
        try await outbox.state.wait { $0.end != nil }
        let (hasFailed, hasSentInput) = outbox.state.read { ((try? $0.end?.get()) == nil, $0.tally.hasSentInput) }
        if !hasFailed, session.input?.isInteractive != true {
            guard lingers, hasSentInput else { return }
            try await waitForQuiet()
        }
        guard let own else { return _ = beginClosing() }
        // The reader goes on to the server's close frame.
        noteClosing()
        own.sendClose()
    }

    /// Makes the close handshake, unless that has begun. It has its own deadline, and is owed even by a cancelled task.
    @discardableResult
    func beginClosing() -> Task<(any Error)?, Never> {
        noteClosing()
        dialogue.cancel()
        return state.withLock { state in
            if let closing = state.closing { return closing }
            let closing = Task { [socket] () -> (any Error)? in
                do { try await socket.close() } catch { return error }
                return nil
            }
            state.closing = closing
            return closing
        }
    }

    private func noteClosing() {
        outbox.detach()
        state.withLock { $0.isClosingByUs = $0.isClosingByUs ?? (socket.closeFrame == nil) }
    }

    private func waitForQuiet() async throws {
        let linger = session.linger ?? Self.usualLinger
        let start = stopwatch.elapsed
        while true {
            let now = stopwatch.elapsed
            // A reply, or a reader that is done, changes the time to close.
            var next = now + max(linger, .milliseconds(10))
            if let quietSince = state.current.quietSince {
                let awaitsReply = session.linger == nil && !outbox.state.read { $0.hasReply }
                let due = max(start, quietSince) + (awaitsReply ? Self.replyWait : linger)
                guard due > now else { return }
                next = min(next, due)
            }
            try await stopwatch.sleep(until: next)
        }
    }
}
