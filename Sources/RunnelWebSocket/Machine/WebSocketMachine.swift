import RunnelCore

/// A client's WebSocket from the end of its handshake on (RFC 6455, sections 5 to 7).
///
/// It does no I/O, takes no lock and reads no clock. Each event returns the actions that its driver must take, in order.
/// Times count from the handshake.
struct WebSocketMachine {
    enum State {
        case open
        /// Our close is queued, and the server's has not come.
        case closingByUs(code: Int?, deadline: Duration)
        /// The server has closed or broken the protocol. Until `deadline` the app may answer the messages before that.
        case closingByPeer(answer: CloseFrame, deadline: Duration)
        /// No more frames will pass. The server should hang up first, and has until `deadline`, or until `limit` while
        /// our close is still queued.
        case awaitingDisconnect(deadline: Duration, limit: Duration)
        case closed
    }

    enum Action {
        case write([UInt8])
        case deliver([WebSocketMessage])
        /// The server has read all that came before the ping with this number.
        case pingAnswered(Int)
        /// No message follows. It comes exactly once.
        case endMessages(Result<Void, any Error>)
        /// Call `timerFired` at this time, and not at any that was set before.
        case setTimer(Duration)
        /// Close the connection. It comes exactly once, and last.
        case disconnect
    }

    /// How much may wait for the socket before a send waits.
    static let sendLimit: Int = 256 << 10
    /// How much may wait for the app before the socket is not read. One call of `receive` decodes about as much.
    static let receiveLimit: Int = 1 << 20
    /// How long the app gets to answer the last messages, and then the server to hang up.
    private static let gracePeriod: Duration = .seconds(1)
    /// Past this many pongs behind a full socket, further pings go unanswered.
    private static let pongLimit: Int = 4096

    private(set) var state: State = .open
    private(set) var peerClose: CloseFrame?
    private(set) var sends: SendCounter = SendCounter()

    private let peer: String
    private let options: WebSocketOptions
    private var encoder: FrameEncoder
    private var decoder: FrameDecoder
    private(set) var keepAlive: KeepAlive
    /// How the messages have ended, once they have.
    private var ending: Result<Void, any Error>?
    /// Whether the server's close only repeats ours, which is no failure whatever the code.
    private var isCloseEchoed: Bool = false
    private var hasDelivered: Bool = false
    private var hasAppSeenEnding: Bool = false
    private var pongsBehindBacklog: Int = 0
    /// How many pings the app has asked for. Later ones repeat that number, since a server may answer only the last.
    private var pingCount: Int = 0

    init(peer: String, options: WebSocketOptions, deflate: DeflateParameters?) {
        self.peer = peer
        self.options = options
        encoder = FrameEncoder(role: .client, deflate: deflate)
        decoder = FrameDecoder(role: .client, deflate: deflate, maxMessageSize: options.maxMessageSize)
        keepAlive = KeepAlive(options)
    }

    // MARK: The app's events

    func start() -> [Action] { keepAlive.deadline.map { [.setTimer($0)] } ?? [] }

    /// Throws if the message can no longer be sent. It may be an answer only if the app has taken a message.
    mutating func send(_ message: WebSocketMessage, mayBeAnswer: Bool) throws -> [Action] {
        switch state {
        case .open: break
        case .closingByPeer where hasDelivered: break
        default: throw refuseSend() ?? WebSocketError(CloseFrame())
        }
        let frame = try encoder.encode(.message(message))
        sends.queueMessage(size: frame.count, mayBeAnswer: mayBeAnswer)
        return [.write(frame)]
    }

    /// Asks the server to confirm all that has been sent. `number` becomes the one that its answer will have.
    mutating func ping(number: inout Int) -> [Action] {
        guard case .open = state else {
            number = .max
            return []
        }
        pingCount += 1
        number = pingCount
        return writePing()
    }

    /// Why the connection takes no more messages, if it has ended. The app is about to be told.
    mutating func refuseSend() -> (any Error)? {
        guard case .failure(let error) = ending else { return peerClose.map(WebSocketError.init) }
        hasAppSeenEnding = true
        return error
    }

    /// The sender of the message that ends at `offset` does not count on it, as after a send that has thrown.
    mutating func abandonMessage(endingAt offset: Int) { sends.forgetMessage(endingAt: offset) }

    /// The app has taken every message, and learnt how they ended.
    mutating func appReachedEnd(at now: Duration) -> [Action] {
        hasAppSeenEnding = true
        guard case .closingByPeer(let answer, _) = state else { return [] }
        return answerClose(with: answer, at: now)
    }

    mutating func close(_ frame: CloseFrame, at now: Duration) -> [Action] {
        switch state {
        case .open:
            let deadline = now + options.closeTimeout.clamped
            state = .closingByUs(code: frame.code, deadline: deadline)
            return write(.close(frame)) + [.setTimer(deadline)]
        case .closingByPeer(let answer, _):
            return answerClose(with: answer, at: now)
        case .closingByUs, .awaitingDisconnect, .closed:
            return []
        }
    }

    // MARK: The connection's events

    /// The socket has taken all but `backlog` of the bytes that were queued.
    mutating func didWrite(backlog: Int) {
        let offset = sends.bytesQueued - backlog
        guard offset > sends.bytesWritten else { return }
        keepAlive.didWrite(from: sends.bytesWritten)
        sends.didWrite(upTo: offset)
    }

    mutating func setReadingPaused(_ isPaused: Bool) { keepAlive.setReadingPaused(isPaused) }

    mutating func setTimeoutPaused(_ isPaused: Bool) { keepAlive.setTimeoutPaused(isPaused) }

    mutating func ignoreSuspension() { keepAlive.ignoreSuspension() }

    /// Decodes from `offset` on. It stops early after `receiveLimit`'s worth of messages, so that a little compressed
    /// input cannot fill memory. It asks for the time only if the messages end.
    mutating func receive(_ bytes: UnsafeRawBufferPointer, offset: inout Int, at now: @autoclosure () -> Duration)
        -> [Action]
    {
        guard ending == nil else {
            offset = bytes.count
            return []
        }
        keepAlive.didReceiveBytes()
        var actions: [Action] = []
        var messages: [WebSocketMessage] = []
        var cost = 0
        do {
            while ending == nil, cost < Self.receiveLimit, let event = try decoder.decode(bytes, offset: &offset) {
                switch event {
                case .message(let message):
                    cost += message.cost
                    messages.append(message)
                case .ping(let payload): actions += answerPing(payload)
                case .pong(let payload):
                    if let number = Int(String(utf8: payload)), number <= pingCount {
                        actions.append(.pingAnswered(number))
                    }
                case .close(let frame): actions += receiveClose(frame, at: now())
                }
            }
        } catch {
            actions += receiveFault(error, at: now())
        }
        guard !messages.isEmpty else { return actions }
        hasDelivered = true
        actions.insert(.deliver(messages), at: 0)
        return actions
    }

    /// The connection has failed with `error`, or else the server has hung up.
    mutating func connectionEnded(with error: (any Error)?) -> [Action] {
        if case .closed = state { return [] }
        if case .closingByUs = state, error == nil {
            return disconnect(HTTPError.connectionLost("\(peer) disconnected without answering the close frame."))
        }
        return disconnect(
            error ?? HTTPError.connectionLost("The connection to \(peer) was lost without a close frame."))
    }

    mutating func timerFired(at now: Duration) -> [Action] {
        switch state {
        case .open:
            return runKeepAlive(at: now)
        case .closingByUs(_, let deadline) where now >= deadline:
            let limit = options.closeTimeout.asText
            return disconnect(HTTPError.connectionLost("\(peer) did not answer the close frame within \(limit)."))
        case .closingByPeer(let answer, let deadline) where now >= deadline:
            return answerClose(with: answer, at: now)
        case .awaitingDisconnect(let deadline, let limit) where now >= deadline:
            guard sends.backlog > 0, now < limit else { return disconnect(nil) }
            return awaitDisconnect(at: now, limit: limit)
        default:
            return []
        }
    }

    // MARK: The outcome

    /// The messages that the app has sent and the server cannot be taken to have read.
    ///
    /// An answer that crossed the server's close is not one of them, if the app read on and so knows of that close.
    var unsentCount: Int { sends.unsentCount(excusingAnswers: hasAppSeenEnding) }

    /// Why the app's messages may not all have arrived, unless it has been told of a failure already.
    var deliveryFailure: (any Error)? {
        guard sends.messageCount > 0 else { return nil }
        var failure: (any Error)?
        if case .failure(let error) = ending, !isCloseEchoed {
            if hasAppSeenEnding { return nil }
            failure = error
        }
        guard unsentCount > 0, !(failure is WebSocketError) else { return failure }
        let messages = unsentCount == 1 ? "1 message" : "\(unsentCount) messages"
        return HTTPError.connectionLost(
            "The connection to \(peer) ended with \(messages) unsent.")
    }

    // MARK: Transitions

    private mutating func runKeepAlive(at now: Duration) -> [Action] {
        var actions: [Action] = []
        switch keepAlive.decide(at: now, bytesQueued: sends.bytesQueued) {
        case .wait:
            break
        case .ping:
            actions = writePing()
        case .timeOut:
            let reason = "\(peer) did not answer a ping within \(options.pingTimeout.asText)."
            return disconnect(HTTPError.transport(TransportFailure(.timeout, reason, cause: .pingTimeout)))
        }
        return actions + start()
    }

    private mutating func writePing() -> [Action] { write(.ping(pingCount == 0 ? Data() : Data("\(pingCount)".utf8))) }

    private mutating func answerPing(_ payload: Data) -> [Action] {
        guard case .open = state else { return [] }
        pongsBehindBacklog = sends.backlog > Self.sendLimit ? pongsBehindBacklog + 1 : 0
        return pongsBehindBacklog < Self.pongLimit ? write(.pong(payload)) : []
    }

    private mutating func receiveClose(_ frame: CloseFrame, at now: Duration) -> [Action] {
        peerClose = frame
        if case .closingByUs(let code, _) = state { isCloseEchoed = frame.code == code }
        let result: Result<Void, any Error> = frame.isNormal ? .success(()) : .failure(WebSocketError(frame))
        return peerStopped(result, answer: CloseFrame(code: frame.code), at: now)
    }

    private mutating func receiveFault(_ fault: any Error, at now: Duration) -> [Action] {
        guard let violation = fault as? FrameViolation else { return disconnect(fault) }
        let error: HTTPError =
            violation.code == FrameViolation.tooLarge.code
            ? .tooLarge("A message from \(peer)", limit: options.maxMessageSize, cause: .maxMessageSize)
            : .protocolViolation("\(peer) broke the WebSocket protocol: \(violation.reason).")
        return peerStopped(.failure(error), answer: CloseFrame(code: violation.code), at: now)
    }

    private mutating func peerStopped(_ result: Result<Void, any Error>, answer: CloseFrame, at now: Duration)
        -> [Action]
    {
        let actions = endMessages(result)
        if case .closingByUs(_, let deadline) = state { return actions + awaitDisconnect(at: now, limit: deadline) }
        let deadline = now + Self.gracePeriod
        state = .closingByPeer(answer: answer, deadline: deadline)
        return actions + [.setTimer(deadline)]
    }

    private mutating func answerClose(with answer: CloseFrame, at now: Duration) -> [Action] {
        write(.close(answer)) + awaitDisconnect(at: now, limit: now + options.closeTimeout.clamped)
    }

    private mutating func awaitDisconnect(at now: Duration, limit: Duration) -> [Action] {
        let deadline = min(now + Self.gracePeriod, limit)
        state = .awaitingDisconnect(deadline: deadline, limit: limit)
        return [.setTimer(deadline)]
    }

    /// `error` ends the messages, unless they have ended already.
    private mutating func disconnect(_ error: (any Error)?) -> [Action] {
        state = .closed
        return (error.map { endMessages(.failure($0)) } ?? []) + [.disconnect]
    }

    private mutating func endMessages(_ result: Result<Void, any Error>) -> [Action] {
        guard ending == nil else { return [] }
        ending = result
        sends.cutOff()
        return [.endMessages(result)]
    }

    private mutating func write(_ control: WebSocketEvent) -> [Action] {
        // Only compressing a message can fail.
        guard let frame = try? encoder.encode(control) else { return [] }
        sends.queueControlFrame(size: frame.count)
        return [.write(frame)]
    }
}

extension WebSocketMessage: ChannelElement {
    /// The overhead lets a flood of empty messages reach `receiveLimit` too.
    @usableFromInline package var cost: Int { size + 64 }
}
