import RunnelCore

/// Feeds a ``WebSocketMachine`` the events of the app, the connection and the clock, and performs its actions.
final class ConnectionDriver: ByteReceiver, Sendable {
    private struct State {
        var machine: WebSocketMachine
        var timer: Task<Void, Never>?
        var borrower: (any MessageBorrower)?
        /// Whether the latest messages were lent. The inbox is then empty, and need not be asked.
        var isLending: Bool = false
    }

    /// How long a send that met a dead connection waits for the reader to find out why.
    private static let diagnosisLimit: Duration = .seconds(1)

    /// The messages that the app has not taken yet.
    let inbox: Channel<WebSocketMessage> = Channel(limit: WebSocketMachine.receiveLimit)

    private let state: Locked<State>
    private let isDisconnected: Condition<Bool> = Condition(false)
    /// The number of the latest ping that the server has answered.
    private let answeredPing = Condition(0)
    private let writer: any ConnectionWriter
    private let clock: any Clock<Duration>
    private let stopwatch: Stopwatch

    init(_ machine: WebSocketMachine, writer: any ConnectionWriter, clock: any Clock<Duration>) {
        state = Locked(State(machine: machine))
        self.writer = writer
        self.clock = clock
        stopwatch = Stopwatch(clock)
    }

    /// Looks at the machine as it is now.
    func read<Value>(_ body: (WebSocketMachine) -> Value) -> Value { state.withLock { body($0.machine) } }

    // MARK: The app's calls

    func send(_ message: WebSocketMessage, isExpendable: Bool = false) async throws {
        try Task.checkCancellation()
        if !hasRoomToSend { try await waitForRoomToSend() }
        var end = 0
        try handle { machine in
            let actions = try machine.send(message, mayBeAnswer: inbox.hasBeenRead)
            end = machine.sends.bytesQueued
            if isExpendable { machine.abandonMessage(endingAt: end) }
            return actions
        }
        do {
            if !hasRoomToSend { try await waitForRoomToSend() }
        } catch {
            state.withLock { $0.machine.abandonMessage(endingAt: end) }
            throw error
        }
    }

    func receive() async throws -> WebSocketMessage? {
        do {
            if let message = try await inbox.receive() { return message }
        } catch  where !Task.isCancelled {
            handle { $0.appReachedEnd(at: stopwatch.elapsed) }
            throw error
        }
        handle { $0.appReachedEnd(at: stopwatch.elapsed) }
        return nil
    }

    /// Waits for the answer to a ping, until the task is cancelled.
    func confirmDelivery() async -> Bool {
        var number = 0
        handle { $0.ping(number: &number) }
        try? await answeredPing.wait { [number] in $0 >= number }
        return answeredPing.read { $0 >= number }
    }

    func sendClose(_ frame: CloseFrame) { handle { $0.close(frame, at: stopwatch.elapsed) } }

    /// Returns when the close handshake is over. Cancelling cuts it short.
    func close(_ frame: CloseFrame) async {
        // The server's close may be behind more messages than the inbox holds.
        inbox.dropOverflow()
        sendClose(frame)
        try? await isDisconnected.wait { $0 }
        abort()
    }

    /// While paused, the connection is still read and pings are answered, but the peer's silence is no failure.
    func setTimeoutsPaused(_ isPaused: Bool) {
        state.withLock { $0.machine.setTimeoutPaused(isPaused) }
        writer.setIdleTimerPaused(isPaused)
    }

    /// Closes the connection without a handshake.
    func abort() { handle { $0.connectionEnded(with: CancellationError()) } }

    private var hasRoomToSend: Bool { writer.hasBacklog(atMost: WebSocketMachine.sendLimit) }

    private func waitForRoomToSend() async throws {
        do {
            try await writer.waitForBacklog(atMost: WebSocketMachine.sendLimit)
        } catch let lost as HTTPError {
            try? await withTimeLimit(Self.diagnosisLimit, on: clock, timeout: { lost }) { [isDisconnected] in
                try await isDisconnected.wait { $0 }
            }
            throw state.withLock { $0.machine.refuseSend() } ?? lost
        }
    }

    // MARK: The connection's and the clock's events

    /// Starts the keep-alive.
    func start() { handle { $0.start() } }

    /// Reads until the connection is over.
    func read(_ input: ResponseBody) async {
        do {
            var source = input.takeSource()
            while let chunk = try await source.next() {
                try Task.checkCancellation()
                var offset = 0
                while offset < chunk.count {
                    if inbox.isFull { try await waitForRoomToReceive() }
                    offset += chunk.withUnsafeBytes { receive($0.part(offset, $0.count), lentAge: nil) }
                }
            }
            handle { $0.connectionEnded(with: nil) }
        } catch {
            handle { $0.connectionEnded(with: error) }
        }
    }

    var workingSet: [AnyObject]? { state.withLock { $0.borrower }?.workingSet.map { [self, state.storage] + $0 } }

    func take(_ bytes: UnsafeRawBufferPointer, age: Duration) -> Int { receive(bytes, lentAge: age) }

    func lendMessages(to borrower: (any MessageBorrower)?) { state.withLock { $0.borrower = borrower } }

    /// Reads `bytes` until the inbox is full, and returns how many it has read. Only the engine's own have an age.
    private func receive(_ bytes: UnsafeRawBufferPointer, lentAge: Duration?) -> Int {
        guard state.withLock({ $0.isLending }) || !inbox.isFull else { return 0 }
        var offset = 0
        handle(lentAge: lentAge) { $0.receive(bytes, offset: &offset, at: stopwatch.elapsed) }
        return offset
    }

    private func waitForRoomToReceive() async throws {
        state.withLock { $0.machine.setReadingPaused(true) }
        try await inbox.waitForRoom()
        state.withLock { $0.machine.setReadingPaused(false) }
    }

    private func startTimer(for time: Duration, now: Duration?) -> Task<Void, Never> {
        let alarm = Alarm(at: time, now: now ?? stopwatch.elapsed, on: stopwatch)
        return Task.detached { [weak self] in
            guard let wake = try? await alarm.wait() else { return }
            self?.handle(at: wake.now) { machine in
                if wake.pause > .zero { machine.ignoreSuspension() }
                return machine.timerFired(at: wake.now)
            }
        }
    }

    // MARK: Actions

    /// Frames and messages are queued under the lock, which keeps them in the machine's order. Neither waits.
    private func handle(
        at now: Duration? = nil, lentAge: Duration? = nil,
        _ event: (inout WebSocketMachine) throws -> [WebSocketMachine.Action]
    )
        rethrows
    {
        var oldTimers: [Task<Void, Never>?] = []
        var loan: (messages: [WebSocketMessage], borrower: any MessageBorrower)?
        var disconnects = false
        try state.withLock { state in
            if state.machine.sends.backlog > 0 { state.machine.didWrite(backlog: writer.backlog) }
            for action in try event(&state.machine) {
                switch action {
                case .write(let bytes):
                    writer.write(bytes)
                case .deliver(let messages):
                    state.isLending = lentAge != nil && state.borrower != nil && (state.isLending || inbox.isEmpty)
                    if state.isLending, let borrower = state.borrower {
                        loan = (messages, borrower)
                    } else {
                        inbox.send(messages)
                    }
                case .pingAnswered(let number):
                    answeredPing.update { $0 = max($0, number) }
                case .endMessages(let result):
                    inbox.finish(with: result)
                case .setTimer(let time):
                    oldTimers.append(state.timer)
                    state.timer = startTimer(for: time, now: now)
                case .disconnect:
                    oldTimers.append(state.timer.moveOut())
                    disconnects = true
                }
            }
        }
        if let loan, let lentAge {
            do { try loan.borrower.read(lent: loan.messages, age: lentAge) } catch { sendClose(CloseFrame()) }
        }
        for timer in oldTimers { timer?.cancel() }
        guard disconnects else { return }
        writer.close()
        isDisconnected.update { $0 = true }
    }
}
