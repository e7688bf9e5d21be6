/// The messages of one WebSocket after another, and the verdict on what was sent over them.
final class SocketSource: MessageSource {
    /// A greeting that comes within this time has not been caused by any input, and so is not taken for its reply.
    private static let greetingWait: Duration = .milliseconds(100)

    private(set) var coding: JSONCoding = .standard

    private let client: any WebSocketClient
    private let session: SocketSession
    private let rules: FeedRules
    private let outbox: Outbox
    private var connection: SessionConnection?
    private var confirming: Task<Void, Never>?
    private var lingering: Task<Void, any Error>?
    private var isFirst: Bool = true
    /// Whether any connection has got through its opening. Until then, a step that fails is likely to fail for ever.
    private let hasOpened = Locked(false)
    /// How the latest connection has ended, if it had opened. `allowsAnother` is false if either side has had enough.
    private var last: (allowsAnother: Bool, isClosedByUs: Bool, closeFailure: (any Error)?)?
    /// The server's failure codes, for as long as each connection has ended with one and brought nothing.
    private var refusals: (count: Int, last: WebSocketError?)? = (0, nil)

    init(by client: any WebSocketClient, session: SocketSession, rules: FeedRules) {
        self.client = client
        self.session = session
        self.rules = rules
        outbox = Outbox(session.input)
    }

    deinit {
        confirming?.cancel()
        lingering?.cancel()
        connection?.beginClosing()
    }

    func open(_ request: Request, from position: FeedPosition?) async throws -> ResponseHead {
        defer { isFirst = false }
        last = nil
        let socket = try await client.openWebSocket(request, options: session.options, isFirst: isFirst)
        let connection = SessionConnection(
            socket, session: session, from: position, outbox: outbox, clock: client.clock)
        self.connection = connection
        coding = socket.coding
        let lingers = !rules.hasOwnEnd
        let awaitsReply = lingers && session.linger == nil
        do {
            try await connection.dialogue.start { [outbox, hasOpened, clock = client.clock] in
                hasOpened.replace(with: true)
                outbox.attach(socket) { if awaitsReply { try? await Stopwatch(clock).sleep(for: Self.greetingWait) } }
            }
        } catch {
            await endConnection(allowsAnother: hasOpened.current, needsEvidence: false)
            throw error
        }
        if session.input != nil {
            lingering = Task { try await connection.closeAfterInput(lingers: lingers) }
            if rules.reconnects || rules.hasDuration { confirming = Task { await connection.confirmDeliveries() } }
        }
        return ResponseHead(status: 101)
    }

    func next() async throws -> Batch {
        guard let connection else { return Batch(end: .final) }
        var failure: (any Error)?
        do {
            if let batch = try await connection.receive() {
                refusals = nil
                return batch
            }
        } catch {
            try Task.checkCancellation()
            failure = error
        }
        refusals = (failure as? WebSocketError).flatMap { error in refusals.map { ($0.count + 1, error) } }
        let isOurs = connection.isClosingByUs
        // Only the server, or the way to it, may be to blame for an opening that has never succeeded.
        let isHopeless = !hasOpened.current && connection.dialogue.hasFailedStep
        let allowsAnother =
            !isOurs && !isHopeless && session.options.invitesReconnection(after: connection.socket.closeFrame)
        await endConnection(
            allowsAnother: allowsAnother, needsEvidence: rules.reconnects && (allowsAnother || failure != nil))
        if case .failure(let error) = outbox.state.read({ $0.end }) { throw error }
        // How a close of ours goes matters only to what was sent.
        if let failure, !isOurs || outbox.state.read({ $0.tally.hasSentAnything }) { throw failure }
        return Batch(end: allowsAnother ? .clean : .final)
    }

    func causeToReconnect(after error: any Error) -> (any Error)? {
        guard let last else { return error }
        return last.allowsAnother ? error.asSocketFailure : nil
    }

    func disconnect() async { await endConnection(allowsAnother: hasOpened.current, needsEvidence: rules.reconnects) }

    func close(after ending: FeedEnding?) async throws {
        var isTimeUp = false
        if case .duration = ending { isTimeUp = true }
        // A server that refuses every subscription has not been listened to.
        if isTimeUp, connection == nil, let refusals, refusals.count > 1, let error = refusals.last { throw error }
        let earlier = outbox.state.read { $0 }
        await endConnection(allowsAnother: false, needsEvidence: rules.reconnects || (isTimeUp && !earlier.hasReply))
        await outbox.stop()
        var tally = outbox.state.read { $0.tally }
        switch ending {
        case nil, .failed:
            return
        case .lost(let error):
            guard tally.hasSentAnything || last != nil, let loss = await loss(in: tally) else { return }
            throw error.adding(" It left \(loss).")
        case .count, .matched, .optionalMarker:
            // The reader has what it asked for, so input that never had its turn is no loss.
            let count = earlier.tally.unsent + tally.unconfirmed
            if count > 0 {
                throw HTTPError.connectionLost(
                    "A lost connection may not have delivered \(Self.messages(count)) of the input.")
            }
        case .duration:
            if case .failure(let error) = earlier.end { throw error }
            guard hasOpened.current || last == nil else {
                throw HTTPError.transport(
                    TransportFailure(
                        .timeout, "The time was up before the opening had got through.", cause: .unmetExpectation))
            }
            // It would go out on the next connection.
            tally.unsentOpening = 0
            if let loss = await loss(in: tally) { throw HTTPError.connectionLost("The time was up with \(loss).") }
        case .ended, .noContent:
            if let loss = await loss(in: tally) { throw HTTPError.connectionLost("The connection ended with \(loss).") }
            if let failure = last?.closeFailure { throw failure }
            if tally.isExpecting {
                throw HTTPError.connectionLost("The server closed before the message that the opening waits for.")
            }
            guard tally.hasSentAnything, last?.isClosedByUs != true, let count = rules.count else { return }
            throw HTTPError.connectionLost("The server closed before it had sent \(Self.messages(count)).")
        }
    }

    /// Without `needsEvidence`, input that was written counts as delivered.
    private func endConnection(allowsAnother: Bool, needsEvidence: Bool) async {
        guard let connection = connection.moveOut() else { return }
        lingering?.cancel()
        let closeFailure = await connection.beginClosing().value
        await connection.dialogue.waitUntilStopped()
        // The opening may have got through at the last moment.
        outbox.detach()
        await outbox.waitForSend()
        confirming?.cancel()
        await confirming?.value
        let frame = connection.socket.closeFrame
        let isAnswered = connection.isClosingByUs && frame != nil
        let isDone = frame?.isNormal == true && !allowsAnother
        let evidence: DeliveryTally.Evidence = needsEvidence && !isAnswered && !isDone ? .none : .enough
        outbox.state.update { $0.tally.endConnection(unwritten: connection.unwrittenCount, evidence: evidence) }
        last = (allowsAnother, connection.isClosingByUs, closeFailure)
        if let frame { session.onClose?(frame) }
    }

    /// Words such as "3 messages unsent"; `nil` if all has been delivered.
    private func loss(in tally: DeliveryTally) async -> String? {
        let rest = await outbox.countRest()
        let unsent = rest.count + tally.unsent + tally.unsentOpening
        let parts = [
            unsent == 0 ? nil : "\(rest.isAll ? "" : "at least ")\(Self.messages(unsent)) unsent",
            tally.unconfirmed == 0 ? nil : "\(Self.messages(tally.unconfirmed)) that may not have been delivered",
        ].compactMap { $0 }
        return parts.isEmpty ? nil : parts.joined(separator: ", and ")
    }

    private static func messages(_ count: Int) -> String { count == 1 ? "1 message" : "\(count) messages" }
}

extension Error {
    /// This failure of a socket with another sentence.
    fileprivate func adding(_ sentence: String) -> any Error {
        if var error = self as? WebSocketError {
            error.remark = sentence
            return error
        }
        guard case .transport(var failure) = self as? HTTPError else { return self }
        failure.reason += sentence
        return HTTPError.transport(failure)
    }
}
