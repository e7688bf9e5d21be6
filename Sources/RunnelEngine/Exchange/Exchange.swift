import RunnelCore

/// Where an engine's callbacks meet the task that awaits the reply. It drives an ``ExchangeMachine``.
///
/// Each method decides under the lock and acts outside it.
package final class Exchange: Sendable {
    /// What the reading side can ask of the engine.
    package struct Controls: Sendable {
        let resume: @Sendable () -> Void
        let abort: @Sendable () -> Void
        /// Runs a closure once the engine has noted all that has moved by now.
        package var afterReading: @Sendable (@escaping @Sendable () -> Void) -> Void = { $0() }

        package init(resume: @escaping @Sendable () -> Void, abort: @escaping @Sendable () -> Void) {
            self.resume = resume
            self.abort = abort
        }
    }

    private typealias Machine = ExchangeMachine<CheckedContinuation<Void, Never>>

    private struct State {
        var machine: Machine
        /// Set from the start of the exchange to its end.
        var controls: Controls?
    }

    package let request: Request
    let watchdog: Watchdog
    private let firstHop: String?
    private let state: Locked<State>

    /// `firstHop` is what messages call the proxy or the socket that stands before the origin, if one does.
    package init(_ request: Request, bufferLimit: Int, firstHop: String? = nil, watchdog: Watchdog) {
        self.request = request
        self.firstHop = firstHop
        self.watchdog = watchdog
        state = Locked(State(machine: Machine(request, bufferLimit: bufferLimit, now: watchdog.now)))
    }

    // MARK: The reading side

    /// Starts the time limits. Unless this throws, the engine starts its work next.
    package func begin(controls: Controls) throws {
        try Task.checkCancellation()
        if request.call.deadline?.remaining == .zero { throw request.timeout(.totalTimeout, mayHaveBeenSent: false) }
        state.withLock { $0.controls = controls }
        guard watchdog.watch(self) else {
            shutDown()
            throw HTTPError.shutDown(mayHaveBeenSent: false)
        }
    }

    /// Starts the idle and total limits anew.
    func startNextRequest() {
        let now = watchdog.now
        state.withLock { $0.machine.startNextRequest(at: now) }
    }

    /// Stops the total limit until the next request.
    package func endRequest() { state.withLock { $0.machine.endRequest() } }

    /// Returns when the engine has delivered a head.
    package func response() async throws -> Response {
        while true {
            if let response = try takeResponse() { return response }
            await waitUntilReadable()
        }
    }

    /// Not inlined, since an async frame would keep its large values for as long as a stream is open.
    @inline(never)
    private func takeResponse() throws -> Response? {
        switch state.withLock({ $0.machine.readHead() }) {
        case .take(let head, _):
            return Response(head: head, body: ResponseBody(source: Reader(exchange: self)))
        case .wait:
            return nil
        case .end(let result):
            try result.get()
            throw HTTPError.connectionLost("The connection to \(request.target.peer) ended before a whole reply.")
        }
    }

    /// Returns after `signal`, and throws once the exchange has ended.
    func waitForSignal() async throws {
        await waitUntilReadable()
        if case .end(let result) = state.withLock({ $0.machine.readChunk() }) { try result.get() }
    }

    private func waitUntilReadable() async {
        await withTaskCancellationHandler {
            await withCheckedContinuation { (continuation: CheckedContinuation<Void, Never>) in
                let now = watchdog.now
                state.withLock { $0.machine.wait(continuation, at: now) }?.resume()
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

        func next() async throws -> Data? {
            while true {
                switch exchange.state.withLock({ $0.machine.readChunk() }) {
                case .take(let chunk, let resumesEngine):
                    if resumesEngine { exchange.state.withLock { $0.controls }?.resume() }
                    return chunk
                case .wait:
                    await exchange.waitUntilReadable()
                case .end(let result):
                    try result.get()
                    return nil
                }
            }
        }
    }

    // MARK: The engine's side

    package var hasEnded: Bool { state.withLock { $0.machine.hasEnded } }

    /// Whether the reader has read all that has come, and waits for more.
    package var isReaderWaiting: Bool { state.withLock { $0.machine.isReaderWaiting } }

    /// Asks to send the request; the connect limit gives way to the idle limit.
    package func beginSending() -> Bool {
        let now = watchdog.now
        return state.withLock { $0.machine.beginSending(at: now) }
    }

    package func noteActivity(ago age: Duration = .zero) { noteActivity(at: watchdog.now - age) }

    func noteActivity(at time: Duration) { state.withLock { $0.machine.noteActivity(at: time) } }

    /// While the request's own body keeps the engine waiting, or a socket's app is busy, silence is not the peer's.
    package func setIdleTimerPaused(_ isPaused: Bool) {
        let now = watchdog.now
        state.withLock { $0.machine.setIdleTimerPaused(isPaused, at: now) }
    }

    package func deliver(_ head: ResponseHead) { state.withLock { $0.machine.receive(head) } }

    /// Returns `false` when the buffer is full; then `Controls.resume` says when there is room.
    /// A full buffer takes none of `bytes`, unless the engine has no way to offer them again.
    package func deliver(_ bytes: UnsafeRawBufferPointer, evenIfFull: Bool = false) -> Bool {
        state.withLock { $0.machine.receive(bytes, evenIfFull: evenIfFull) }
    }

    /// Ends the current `waitForSignal`, or else the next.
    func signal() {
        state.withLock { $0.machine.signal() }
        wakeReader()
    }

    /// Wakes the reader. An engine calls it after a round of deliveries, so one wake-up serves them all.
    package func wakeReader() { state.withLock { $0.machine.takeWaiterIfReady() }?.resume() }

    /// The engine has stopped by itself.
    package func finish(with result: Result<Void, any Error>) { _ = end { _ in result } }

    /// Stops the engine, unless the exchange has ended already.
    package func abort(with error: any Error) { end { _ in .failure(error) }?.abort() }

    /// Returns the controls if this is the first end.
    private func end(_ result: (_ mayHaveBeenSent: Bool) -> Result<Void, any Error>) -> Controls? {
        let controls = state.withLock { state in
            state.machine.end(with: result(!state.machine.isConnecting))
            return state.controls.moveOut()
        }
        if controls != nil { watchdog.forget(self) }
        wakeReader()
        return controls
    }

    // MARK: The watchdog's side

    func nextLimit(now: Duration) -> ExchangeTimers.Limit? { state.withLock { $0.machine.nextLimit(now: now) } }

    func ignoreSuspension(_ pause: Duration, now: Duration) {
        state.withLock { $0.machine.ignoreSuspension(pause, now: now) }
    }

    /// The silence may be ours: a process that was stopped has a timer that is due, and bytes that it has not read.
    func expireIfStillIdle(at now: Duration) {
        state.withLock { $0.controls }?.afterReading { [self] in
            if let limit = nextLimit(now: now), limit.time <= now { expire(limit.cause) }
        }
    }

    func expire(_ cause: TransportFailure.Cause) {
        end { .failure(request.timeout(cause, mayHaveBeenSent: $0, firstHop: firstHop)) }?.abort()
    }

    func shutDown() { end { .failure(HTTPError.shutDown(mayHaveBeenSent: $0)) }?.abort() }
}

extension HTTPError {
    package static func shutDown(mayHaveBeenSent: Bool) -> HTTPError {
        .transport(TransportFailure(.shutDown, "The transport has been shut down.", mayHaveBeenSent: mayHaveBeenSent))
    }
}
