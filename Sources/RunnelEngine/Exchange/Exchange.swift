import RunnelCore

/// Where an engine's callbacks meet the task that awaits the reply: a bounded buffer, one waiter and the time limits.
///
/// Each method decides under the lock and acts outside it.
package final class Exchange: Sendable {
    /// What the reading side can ask of the engine.
    package struct Controls: Sendable {
        let resume: @Sendable () -> Void
        let abort: @Sendable () -> Void

        package init(resume: @escaping @Sendable () -> Void, abort: @escaping @Sendable () -> Void) {
            self.resume = resume
            self.abort = abort
        }
    }

    private struct State {
        var timers: ExchangeTimers
        var controls: Controls?
        var waiter: CheckedContinuation<Void, Never>?
        var head: ResponseHead?
        var buffer: Data = Data()
        var lastChunkSize: Int = 0
        var isPaused: Bool = false
        var end: Result<Void, any Error>?

        var hasNews: Bool { head != nil || !buffer.isEmpty || end != nil }
    }

    package let request: Request
    private let bufferLimit: Int
    private let watchdog: Watchdog
    private let state: Locked<State>

    package init(_ request: Request, bufferLimit: Int, watchdog: Watchdog) {
        self.request = request
        self.bufferLimit = bufferLimit
        self.watchdog = watchdog
        state = Locked(State(timers: ExchangeTimers(request.options, now: watchdog.now)))
    }

    // MARK: The reading side

    /// Calls `start`, and returns when the engine has delivered a head.
    package func response(controls: Controls, start: () -> Void) async throws -> Response {
        try Task.checkCancellation()
        if request.options.deadline?.remaining == .zero { throw request.timeout(.totalTimeout, mayHaveBeenSent: false) }
        state.withLock { $0.controls = controls }
        start()
        watchdog.watch(self)
        while true {
            if state.withLock({ !$0.hasNews }) { await waitForNews() }
            let head: ResponseHead? = try state.withLock { state in
                if let head = state.head.moveOut() { return head }
                guard try state.end?.get() != nil else { return nil }
                throw HTTPError.connectionLost("The connection to \(request.target.peer) ended before a whole reply.")
            }
            if let head { return Response(head: head, body: ResponseBody(source: Reader(exchange: self))) }
        }
    }

    private func nextChunk() async throws -> Data? {
        while true {
            let (chunk, controls, hasEnded): (Data, Controls?, Bool) = try state.withLock { state in
                // What arrived before a failure is delivered before it.
                guard !state.buffer.isEmpty else { return (Data(), nil, try state.end?.get() != nil) }
                defer { (state.lastChunkSize, state.buffer, state.isPaused) = (state.buffer.count, Data(), false) }
                return (state.buffer, state.isPaused ? state.controls : nil, false)
            }
            controls?.resume()
            if !chunk.isEmpty { return chunk }
            if hasEnded { return nil }
            await waitForNews()
        }
    }

    private func waitForNews() async {
        await withTaskCancellationHandler {
            await withCheckedContinuation { (continuation: CheckedContinuation<Void, Never>) in
                let now: Duration = watchdog.now
                let isWaiting: Bool = state.withLock { state in
                    guard !state.hasNews else { return false }
                    state.waiter = continuation
                    state.timers.noteActivity(at: now)
                    return true
                }
                if !isWaiting { continuation.resume() }
            }
        } onCancel: {
            abort(with: CancellationError())
        }
    }

    /// The body's owner: releasing it stops the engine.
    private final class Reader: ChunkSource {
        private let exchange: Exchange

        init(exchange: Exchange) { self.exchange = exchange }

        deinit { exchange.abort(with: CancellationError()) }

        func next() async throws -> Data? { try await exchange.nextChunk() }
    }

    // MARK: The engine's side

    /// Asks to send the request; the connect limit gives way to the idle limit.
    /// The answer is no once the exchange has ended, since its error may have said that nothing was sent.
    package func beginSending() -> Bool {
        noteActivity()
        return state.withLock { state in
            state.timers.isConnected = true
            return state.end == nil
        }
    }

    package func noteActivity() {
        let now: Duration = watchdog.now
        state.withLock { $0.timers.noteActivity(at: now) }
    }

    /// While the request's own body keeps the engine waiting, the silence is not the peer's.
    package func setAwaitingOwnBody(_ isAwaiting: Bool) {
        noteActivity()
        state.withLock { $0.timers.isAwaitingOwnBody = isAwaiting }
    }

    package func deliver(_ head: ResponseHead) {
        state.withLock { if $0.end == nil { $0.head = head } }
    }

    /// Returns `false` when the buffer is full; then `Controls.resume` says when there is room.
    /// A full buffer takes none of `bytes`, unless the engine has no way to offer them again.
    package func deliver(_ bytes: UnsafeRawBufferPointer, evenIfFull: Bool = false) -> Bool {
        state.withLock { state in
            guard state.end == nil, let start = bytes.bindMemory(to: UInt8.self).baseAddress else { return true }
            state.isPaused = state.buffer.count >= bufferLimit
            if state.isPaused, !evenIfFull { return false }
            if state.buffer.isEmpty {
                state.buffer.reserveCapacity(min(state.lastChunkSize * 2, bufferLimit) + bytes.count)
            }
            state.buffer.append(start, count: bytes.count)
            return !state.isPaused
        }
    }

    /// Whether the reader has dealt with all that was delivered, and waits for more.
    package var isReaderIdle: Bool { state.withLock { $0.waiter != nil && !$0.hasNews } }

    /// Wakes the reader. An engine calls it after a round of deliveries, so one wake-up serves them all.
    package func publish() {
        state.withLock { $0.hasNews ? $0.waiter.moveOut() : nil }?.resume()
    }

    /// The engine has stopped by itself.
    package func finish(with result: Result<Void, any Error>) {
        _ = settle { _ in result }
    }

    /// Stops the engine, unless the exchange has ended already.
    package func abort(with error: any Error) {
        settle { _ in .failure(error) }?.abort()
    }

    private func settle(_ result: (State) -> Result<Void, any Error>) -> Controls? {
        let controls: Controls? = state.withLock { state in
            state.end = state.end ?? result(state)
            return state.controls.moveOut()
        }
        if controls != nil { watchdog.forget(self) }
        publish()
        return controls
    }

    // MARK: The watchdog's side

    /// The limit that could pass first, and when; `nil` once the exchange has ended.
    func nextLimit(now: Duration) -> ExchangeTimers.Limit? {
        state.withLock { $0.end == nil ? $0.timers.nextLimit(now: now, isAwaited: $0.waiter != nil) : nil }
    }

    func expire(_ setting: Setting) {
        settle { .failure(request.timeout(setting, mayHaveBeenSent: $0.timers.isConnected)) }?.abort()
    }
}
