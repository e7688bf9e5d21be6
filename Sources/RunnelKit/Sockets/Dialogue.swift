/// What a session says on one connection besides its input: the opening, replies and heartbeats.
///
/// If it has to listen for that, it reads ahead of the feed's reader, so that a slow handler delays no answer.
final class Dialogue: Sendable {
    /// How far it reads ahead.
    private static let backlogLimit: Int = 4 << 20

    private let socket: any WebSocket
    private let own: (any OwnWebSocket)?
    private let session: SocketSession
    private let position: FeedPosition?
    private let outbox: Outbox
    private let clock: any Clock<Duration>
    /// `nil` unless it reads ahead.
    private let backlog: Channel<Incoming>?
    private let task: Locked<Task<Void, Never>?> = Locked(nil)
    private let unreported: Locked<(any Error)?> = Locked(nil)
    private let stepHasFailed = Locked(false)

    init(
        on socket: any WebSocket, session: SocketSession, from position: FeedPosition?, outbox: Outbox,
        clock: any Clock<Duration>
    ) {
        self.socket = socket
        self.session = session
        self.position = position
        self.outbox = outbox
        self.clock = clock
        own = socket as? any OwnWebSocket
        backlog =
            session.reply != nil || session.opening.contains(where: \.isWait) ? Channel(limit: Self.backlogLimit) : nil
    }

    /// Returns at the first step that waits, so that all before it is sent even if a greeting ends the feed at once.
    func start(whenOpened: @escaping @Sendable () -> Void) async throws {
        let first = session.opening.prefix { !$0.isWait }
        outbox.state.update { $0.tally.beginConnection(steps: session.opening) }
        for step in first { try await perform(step) }
        let rest = session.opening.dropFirst(first.count)
        if rest.isEmpty { whenOpened() }
        guard backlog != nil || session.heartbeat != nil else { return }
        task.replace(with: Task { await run(rest, whenOpened: whenOpened) })
    }

    /// Whether a step has failed by itself, and not through the connection.
    var hasFailedStep: Bool { stepHasFailed.current }

    /// Returns at once. Anything that was under way ends soon after.
    func cancel() { task.current?.cancel() }

    func waitUntilStopped() async { await task.current?.value }

    // MARK: The reader's side

    /// `nil` after a normal close.
    func receive() async throws -> Incoming? {
        if let backlog { return try await backlog.receive() }
        if let error = unreported.current { throw error }
        own?.setTimeoutsPaused(false)
        guard let message = try await socket.receive() else { return nil }
        own?.setTimeoutsPaused(true)
        noteReply()
        return try unpack(message)
    }

    /// A failure is left for `receive`.
    func takeWaitingMessage() -> Incoming? {
        if let backlog { return backlog.takeIfWaiting() }
        do {
            return try own?.takeWaitingMessage().map(unpack)
        } catch {
            unreported.replace(with: error)
            return nil
        }
    }

    // MARK: Its own task

    private func run(_ steps: ArraySlice<SocketStep>, whenOpened: @Sendable () -> Void) async {
        do {
            for step in steps { try await perform(step) }
            if !steps.isEmpty { whenOpened() }
            async let beating: Void = beat()
            while backlog != nil { try await pass(try await fetch(within: .never).incoming) }
            await beating
        } catch {
            backlog?.finish(with: error is Closed ? .success(()) : .failure(error))
        }
    }

    private struct Closed: Error {}

    private func perform(_ step: SocketStep) async throws {
        switch step.action {
        case .send(let message):
            try await send([message])
        case .make(let make):
            do {
                try await send(make(position))
            } catch {
                stepHasFailed.replace(with: true)
                throw error
            }
        case .expect(let limit, let matches):
            try await expect(within: limit, matches)
            outbox.state.update { $0.tally.isExpecting = false }
        }
    }

    /// A connection that takes no more is reported by its reader, after the messages that came before.
    private func send(_ messages: [WebSocketMessage]) async throws {
        outbox.state.update { $0.tally.unsentOpening += messages.count - 1 }
        for message in messages where (try? await socket.send(message)) != nil {
            outbox.state.update { $0.tally.countOpening() }
        }
        try Task.checkCancellation()
    }

    private func expect(within limit: Duration, _ matches: (WebSocketMessage) throws -> Bool) async throws {
        outbox.state.update { $0.tally.isExpecting = true }
        // Time in which the reader has had no room for more is not the server's.
        var remaining = limit.clamped
        while true {
            var (incoming, wait) = try await fetch(within: remaining, of: limit)
            remaining -= wait
            do {
                if incoming.mark == .none, try matches(incoming.message) { incoming.mark = .expected }
            } catch {
                incoming.markDamaged(because: "\(error)")
            }
            try await pass(incoming)
            if incoming.mark == .expected { return }
        }
    }

    private func fetch(within remaining: Duration, of limit: Duration = .never) async throws -> (
        incoming: Incoming, wait: Duration
    ) {
        let timeout: @Sendable () -> any Error = { [stepHasFailed] in
            stepHasFailed.replace(with: true)
            let reason = "No message had matched what the opening waits for after \(limit.asText)."
            return HTTPError.transport(TransportFailure(.timeout, reason, cause: .unmetExpectation))
        }
        guard remaining > .zero else { throw timeout() }
        if let message = own?.takeWaitingMessage() { return (try unpack(message), .zero) }
        let stopwatch = Stopwatch(clock)
        let message = try await withTimeLimit(remaining, on: clock, timeout: timeout) { [socket] in
            try await socket.receive()
        }
        guard let message else { throw Closed() }
        return (try unpack(message), stopwatch.elapsed)
    }

    /// Answers a message if it needs that, and leaves it for the reader.
    private func pass(_ given: Incoming) async throws {
        var incoming = given
        var replies: [WebSocketMessage] = []
        do {
            if incoming.mark != .damaged { replies = try session.reply?(incoming.message) ?? [] }
        } catch {
            if incoming.mark == .none { incoming.markDamaged(because: "\(error)") }
        }
        if !replies.isEmpty, incoming.mark == .none { incoming.mark = .answered }
        for reply in replies { await sendExpendable(reply) }
        if incoming.mark == .none { noteReply() }
        backlog?.send([incoming])
        guard backlog?.isFull == true else { return }
        own?.setTimeoutsPaused(true)
        try await backlog?.waitForRoom()
        own?.setTimeoutsPaused(false)
    }

    private func beat() async {
        guard let (message, interval) = session.heartbeat else { return }
        let stopwatch = Stopwatch(clock)
        while (try? await stopwatch.sleep(for: max(interval, .milliseconds(1)))) != nil {
            await sendExpendable(message)
        }
    }

    private func sendExpendable(_ message: WebSocketMessage) async {
        if let own { try? await own.sendExpendable(message) } else { try? await socket.send(message) }
    }

    private func unpack(_ message: WebSocketMessage) throws -> Incoming {
        try Incoming(message, decompressingUpTo: session.decompressesMessages ? session.options.maxMessageSize : nil)
    }

    private func noteReply() { outbox.state.update { $0.hasReply = true } }
}
