import RunnelCore

/// The state of one exchange between an engine and the task that reads its reply: a bounded buffer, one waiting reader
/// and the time limits. It does no I/O, takes no lock and reads no clock.
struct ExchangeMachine<Waiter> {
    enum State {
        case connecting
        /// The request may have reached the server.
        case awaitingHead
        case receivingBody
        /// What arrived before the end can still be read.
        case ended(Result<Void, any Error>)
    }

    /// What the reader is to do.
    enum Read<Value> {
        /// `resumesEngine` says that the engine had paused for want of room, and has some now.
        case take(Value, resumesEngine: Bool)
        case wait
        case end(Result<Void, any Error>)
    }

    private(set) var state: State = .connecting

    private let bufferLimit: Int
    private var timers: ExchangeTimers
    private var waiter: Waiter?
    private var head: ResponseHead?
    private var buffer: Data = Data()
    private var lastChunkSize: Int = 0
    private var isEnginePaused: Bool = false
    /// Whether the reader is to get an empty chunk.
    private var isSignalled: Bool = false

    init(_ request: Request, bufferLimit: Int, now: Duration) {
        self.bufferLimit = bufferLimit
        timers = ExchangeTimers(request, now: now)
    }

    var hasEnded: Bool { if case .ended = state { true } else { false } }
    var isConnecting: Bool { if case .connecting = state { true } else { false } }
    var isReaderWaiting: Bool { waiter != nil && !isReadable }

    private var isReadable: Bool { head != nil || !buffer.isEmpty || hasEnded || isSignalled }

    // MARK: The engine's events

    /// Returns whether the request may be sent. After the end it may not, since the error may have said that it was not.
    mutating func beginSending(at now: Duration) -> Bool {
        timers.noteActivity(at: now)
        if isConnecting { state = .awaitingHead }
        return !hasEnded
    }

    mutating func noteActivity(at now: Duration) { timers.noteActivity(at: now) }

    mutating func setIdleTimerPaused(_ isPaused: Bool, at now: Duration) {
        timers.noteActivity(at: now)
        timers.isIdleTimerPaused = isPaused
    }

    mutating func receive(_ head: ResponseHead) {
        guard case .awaitingHead = state else { return }
        self.head = head
        state = .receivingBody
    }

    /// Returns `false` if the buffer was full, and then takes `bytes` only with `evenIfFull`.
    mutating func receive(_ bytes: UnsafeRawBufferPointer, evenIfFull: Bool) -> Bool {
        guard case .receivingBody = state, let start = bytes.bindMemory(to: UInt8.self).baseAddress else { return true }
        isEnginePaused = buffer.count >= bufferLimit
        if isEnginePaused, !evenIfFull { return false }
        if buffer.isEmpty { buffer.reserveCapacity(min(lastChunkSize * 2, bufferLimit) + bytes.count) }
        buffer.append(start, count: bytes.count)
        return !isEnginePaused
    }

    mutating func signal() { isSignalled = true }

    mutating func endRequest() { timers.stopTotalLimit() }

    mutating func startNextRequest(at now: Duration) {
        timers.restartTotalLimit(at: now)
        timers.noteActivity(at: now)
    }

    /// Only the first end counts.
    mutating func end(with result: Result<Void, any Error>) {
        if !hasEnded { state = .ended(result) }
    }

    /// The reader to wake, if it waits and there is something for it.
    mutating func takeWaiterIfReady() -> Waiter? { isReadable ? waiter.moveOut() : nil }

    // MARK: The reader's events

    mutating func readHead() -> Read<ResponseHead> {
        if let head = head.moveOut() { return .take(head, resumesEngine: false) }
        guard case .ended(let result) = state else { return .wait }
        return .end(result)
    }

    mutating func readChunk() -> Read<Data> {
        if isSignalled {
            isSignalled = false
            return .take(Data(), resumesEngine: false)
        }
        guard !buffer.isEmpty else {
            guard case .ended(let result) = state else { return .wait }
            return .end(result)
        }
        defer {
            lastChunkSize = buffer.count
            buffer = Data()
            isEnginePaused = false
        }
        return .take(buffer, resumesEngine: isEnginePaused)
    }

    /// Returns `waiter` if there is something for it already.
    mutating func wait(_ waiter: Waiter, at now: Duration) -> Waiter? {
        guard !isReadable else { return waiter }
        self.waiter = waiter
        timers.noteActivity(at: now)
        return nil
    }

    // MARK: Time

    mutating func ignoreSuspension(_ pause: Duration, now: Duration) { timers.ignoreSuspension(pause, now: now) }

    /// The limit that could pass first, and when; `nil` once the exchange has ended.
    func nextLimit(now: Duration) -> ExchangeTimers.Limit? {
        hasEnded ? nil : timers.nextLimit(now: now, isConnected: !isConnecting, isAwaited: waiter != nil)
    }
}
