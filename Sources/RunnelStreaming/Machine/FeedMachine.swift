import RunnelCore

/// Decides what becomes of each message of a feed, be it an event, a line or a WebSocket message, and when the run is over.
///
/// A message is admitted or dropped as a replay; checked for errors; filtered; tested for the end; and handed out. It
/// counts as handled only when its reader says so. The machine does no I/O, takes no lock and reads no clock.
struct FeedMachine {
    /// What is known of the current connection.
    struct Connection {
        var contentType: MediaType?
        var hasHadMessage: Bool = false
        var foreignLines: ForeignLines?
        /// A replayed end has ended an earlier run, and must not keep this one from what follows it. It still ends a
        /// connection that brings nothing new, since then the server is only saying again that the stream is over.
        var replayedEnd: FeedEnding?
    }

    /// A reader throws it from its inspection to be given the same message again later.
    struct Postponement: Error {}

    var rules: FeedRules
    private(set) var tally: FeedTally = FeedTally()
    private(set) var ending: FeedEnding?
    private(set) var isOver: Bool = false
    /// The position of the latest message that was handed out; `nil` unless the feed is resumed.
    private(set) var lastPosition: String?

    // The rest of the evidence for the verdict.
    private(set) var connection: Connection = Connection()
    private(set) var answer: AnswerCheck
    private(set) var content: ContentCheck = ContentCheck()
    private(set) var serverError: StreamError?
    private(set) var hasTakenSomething: Bool = false
    /// How many messages have been handed out, whatever has become of them.
    private(set) var handedOutCount: Int = 0

    private var positions: PositionMachine
    /// How many of the next messages are those that an earlier run has saved.
    private var savedCount: Int = 0
    private var faults: [StreamError] = []
    /// Damaged messages that are to be kept before the position may move past them.
    private var deadLetters: [DeadLetter] = []
    private var hasProgressed: Bool = false
    private var hasPostponed: Bool = false

    init(_ rules: FeedRules) {
        self.rules = rules
        answer = AnswerCheck(expecting: rules.expectedAPI)
        positions = PositionMachine(at: FeedPlace(position: rules.firstPosition), rules: rules)
    }

    /// The place after all the messages so far.
    var place: FeedPlace { positions.place }

    /// The place to save while messages are pending.
    var handledPlace: FeedPlace { positions.handledPlace }

    @inline(__always) var readsJSON: Bool { rules.checksAnswers || rules.expectsJSON || rules.lendsJSON }

    /// Whether the position no longer depends on what each message of this connection is.
    @inline(__always) var needsOnlyEventIDs: Bool {
        connection.hasHadMessage && !rules.dropsReplays && !positions.followsGreeting
    }

    /// Carries on from an earlier run. Returns the messages that it has left unhandled, which come first.
    mutating func start(at saved: FeedPlace) -> Batch {
        if !saved.position.isEmpty || rules.firstPosition.isEmpty {
            positions = PositionMachine(at: saved, rules: rules)
        }
        if let count = rules.count, count <= 0 { end(.count) }
        savedCount = place.unhandled.count
        var batch = Batch()
        for message in place.unhandled {
            message.data.withUnsafeBytes { batch.append(message.kind, type: message.type, id: message.id, data: $0) }
        }
        return batch
    }

    /// Only the first ending counts.
    mutating func end(_ reason: FeedEnding) {
        ending = ending ?? reason
        isOver = true
    }

    /// The source may have lost something that it sent.
    mutating func noteUndelivered(_ error: any Error) { ending = .lost(error) }

    /// The reader has dealt with all that was handed out.
    @inline(__always)
    mutating func markHandled() {
        tally.handled &+= tally.pending
        tally.pending = 0
        if rules.savesPosition { positions.markHandled() }
    }

    /// The reader has dealt with the first `count` of the pending messages, or has kept them as dead letters.
    mutating func settle(_ count: Int, asDeadLetters: Bool) {
        tally.pending -= count
        if asDeadLetters { tally.deadLetters += count } else { tally.handled += count }
        if tally.pending == 0 { markHandled() }
    }

    /// The reader gives up in the middle of a batch. A later run gets `rest`, and none of those before.
    mutating func leave(unhandled rest: [FeedPlace.SavedMessage]) { positions.leave(unhandled: rest) }

    /// Returns the damaged messages that are to be kept. Each counts as damaged until `noteDeadLetterKept`.
    mutating func takeDeadLetters() -> [DeadLetter] {
        defer { deadLetters = [] }
        return deadLetters
    }

    mutating func noteDeadLetterKept() {
        tally.damaged -= 1
        tally.deadLetters += 1
    }

    /// Whether the latest message has been put off, and has changed nothing.
    @inline(__always)
    mutating func takePostponement() -> Bool {
        defer { hasPostponed = false }
        return hasPostponed
    }

    /// The damaged messages and the server's errors since the last call.
    mutating func takeFaults() -> [StreamError] {
        defer { faults = [] }
        return faults
    }

    // MARK: Connections

    /// Returns the position to ask the server for, if there is one.
    mutating func beginConnection(now: Date) -> FeedPosition? {
        connection = Connection()
        let text = positions.beginConnection(now: now)
        return text.isEmpty ? nil : FeedPosition(text, isNumber: place.isNumber)
    }

    mutating func connectionOpened(contentType: MediaType?) { connection.contentType = contentType }

    /// Whether a new message has come since the last call.
    mutating func takeProgress() -> Bool {
        defer { hasProgressed = false }
        return hasProgressed
    }

    /// Takes what follows a batch's last message.
    mutating func endBatch(_ batch: Batch) {
        positions.endBatch(batch)
        if batch.lastEventID != nil || batch.foreignLines != nil { connection.foreignLines = batch.foreignLines }
        if connection.foreignLines?.areConclusive == true { end(.ended) }
    }

    /// Ends the run too, unless another connection is to follow. `mayRetry` is the retry policy's word.
    mutating func endConnection(_ how: Batch.End, mayRetry: Bool) {
        // Without a position the request would be answered anew, and two answers would be joined.
        let mayGoOn = !hasShownFailure && !(answer.content.name != nil && place.position.isEmpty)
        switch how {
        case .final: end(connection.replayedEnd ?? .ended)
        case .noContent: end(.noContent)
        case .failed(let error) where !mayRetry || !mayGoOn: end(.lost(error))
        case .failed: break
        case .clean where connection.replayedEnd != nil || !rules.reconnects || !mayGoOn:
            end(connection.replayedEnd ?? .ended)
        case .clean where !mayRetry:
            end(.lost(HTTPError.connectionLost("The server ended the stream, and no retries are left.")))
        case .clean: break
        }
        // Another connection would start from the present, or repeat everything.
        if !isOver, let error = missingPosition { end(.failed(error)) }
    }

    // MARK: Messages

    /// Returns whether `message` is handed out. `inspect` is asked before that is known, since it reads the position.
    @inline(__always)
    mutating func receive(_ given: FeedMessage, inspect: (FeedMessage) throws -> Inspection) -> Bool {
        var message = given
        if message.data.count <= rules.endSizeLimit || rules.checksAnswers { message.role = role(of: message) }
        guard !message.isBlankLine || !message.isOrdinary else { return passes(blankLine: message, inspect: inspect) }
        guard message.entry.pointee.extent == .whole || mayBeUnfinished(message) else { return false }

        var inspection = Inspection(.damaged)
        var failure: (any Error)?
        do {
            if message.mark != .none {
                inspection = try self.inspect(marked: message, by: inspect)
            } else if !rules.expectsJSON || !content.isDamaged(message) {
                inspection = try inspect(message)
            }
        } catch {
            hasPostponed = error is Postponement
            if hasPostponed { return false }
            (inspection.use, failure) = (.unwanted, error)
        }

        let isRoutine =
            needsOnlyEventIDs && message.isOrdinary && !rules.checksAnswers
            && failure == nil && inspection.use != .failure && inspection.use != .damaged
            && !(rules.checksWatches && WatchError.mayBe(message))
        guard isRoutine else { return decide(message, inspection, failure: failure) }
        return count(inspection)
    }

    /// Such a message may still be damaged, fail or end the feed, or state a position.
    @inline(never)
    private mutating func inspect(marked message: FeedMessage, by inspect: (FeedMessage) throws -> Inspection) rethrows
        -> Inspection
    {
        // A ping that is plain text says nothing of whether the feed is JSON.
        let shouldBeJSON = message.json != nil || message.data.trimmed.first == UInt8(ascii: "{")
        if rules.expectsJSON, message.isDialogue, shouldBeJSON, content.isDamaged(message) {
            return Inspection(.damaged)
        }
        var inspection = try inspect(message)
        guard inspection.use != .failure else { return inspection }
        if message.mark == .damaged { (inspection.use, inspection.damage) = (.damaged, message.entry.pointee.type) }
        if inspection.use != .damaged { inspection.use = .unwanted }
        return inspection
    }

    mutating func receive(strayError words: String) {
        if rules.checksAnswers { report(.reported(words, in: nil)) }
    }

    /// The whole of the decision, of which a routine message needs only the last step.
    @inline(never)
    private mutating func decide(_ message: FeedMessage, _ given: Inspection, failure: (any Error)?) -> Bool {
        var inspection = given
        if !message.isOrdinary, message.role != .requiredMarker, inspection.use != .failure {
            inspection.use = .unwanted
        }
        let turn = takeTurn(for: message)
        if turn == .first, rules.expectsJSON,
            let error = content.mismatch(of: message, labelled: connection.contentType)
        {
            return fail(error)
        }
        if rules.checksWatches, let words = WatchError.words(in: message) {
            // Its position is a placeholder, and would make it a replay next time.
            report(.reported(words, in: message.event))
            end(.ended)
            return rules.processing != nil && count(inspection)
        }

        let admission = positions.admit(message, as: turn, inspection)
        guard admission != .replay else {
            connection.replayedEnd = ending(at: message) ?? connection.replayedEnd
            return drop()
        }
        // An error or an ending without a position of its own may well be this connection's.
        guard check(message, inspection, failure: failure) else { return false }
        if let error = positions.obstacle { return fail(error) }
        ending(at: message).map { end($0) }
        guard admission == .new else {
            if inspection.isLast { end(.matched) }
            return drop()
        }
        return accept(message, as: turn, inspection)
    }

    private mutating func takeTurn(for message: FeedMessage) -> PositionMachine.Turn {
        guard savedCount == 0 else {
            savedCount -= 1
            return .saved
        }
        guard !connection.hasHadMessage, message.kind != .line || !message.data.trimmed.isEmpty else { return .later }
        connection.hasHadMessage = true
        return .first
    }

    /// Returns `false` if the message has ended the run with a failure.
    private mutating func check(_ message: FeedMessage, _ inspection: Inspection, failure: (any Error)?) -> Bool {
        if rules.checksAnswers, message.role != .failureEvent, let words = answer.read(message) {
            report(.reported(words, in: message.event))
            if isOver { return false }
        }
        if let failure { return fail(failure) }
        if inspection.use == .failure {
            return fail(StreamError(.failureEvent, "A message matched the failure condition.", event: message.event))
        }
        return inspection.isWanted && isPartial(message) ? fail(HTTPError.endInsideEvent) : true
    }

    /// Moves the position past a new message. Returns whether it is handed out.
    private mutating func accept(_ message: FeedMessage, as turn: PositionMachine.Turn, _ inspection: Inspection)
        -> Bool
    {
        connection.replayedEnd = nil
        let isDamaged = inspection.use == .damaged
        // The answer to a login may state the present position too, and come before any backlog.
        let mayBeGreeting = (turn == .first || message.mark == .expected) && !isDamaged && !isOver && !inspection.isLast
        let position =
            turn == .saved
            ? positions.acceptSaved(isHandedOut: inspection.isWanted)
            : positions.accept(message, isHandedOut: inspection.isWanted, mayBeGreeting: mayBeGreeting)
        if inspection.isWanted, rules.dropsReplays { lastPosition = position }
        guard isDamaged else { return count(inspection) }
        hasProgressed = true
        tally.damaged += 1
        if inspection.isLast { complete() }
        if rules.keepsDeadLetters {
            let saved = FeedPlace.SavedMessage(message, at: rules.dropsReplays ? position : message.id)
            deadLetters.append(DeadLetter(saved, reason: ContentCheck.reason(for: inspection.damage)))
        } else {
            faults.append(content.noteDamage(of: message, because: inspection.damage))
        }
        return false
    }

    private mutating func drop() -> Bool {
        tally.replayed += 1
        return false
    }

    /// Puts a new message in the tally. Returns whether it is handed out.
    @inline(__always)
    private mutating func count(_ inspection: Inspection) -> Bool {
        hasProgressed = true
        if inspection.isLast { complete() }
        guard inspection.isWanted else {
            tally.filtered &+= 1
            return false
        }
        tally.pending &+= 1
        handedOutCount &+= 1
        if inspection.use == .wanted { hasTakenSomething = true }
        if let limit = rules.count, handedOutCount >= limit { end(.count) }
        return true
    }

    /// A message that was awaited says more than an optional marker does.
    private mutating func complete() {
        if case .optionalMarker = ending { ending = nil }
        end(.matched)
    }

    private func role(of message: FeedMessage) -> FeedMessage.Role {
        guard message.kind != .binary else { return .ordinary }
        let type = message.type
        if rules.failureTypes.contains(type) { return .failureEvent }
        if let marker = rules.markers.first(where: { $0.matches(type: type, data: message.data) }) {
            return marker.isRequired ? .requiredMarker : .optionalMarker
        }
        // A loop that decodes could not read it.
        let isDone =
            rules.checksAnswers && rules.processing == nil && EndMarker.done.matches(type: type, data: message.data)
        return isDone ? .optionalMarker : .ordinary
    }

    private func ending(at message: FeedMessage) -> FeedEnding? {
        switch message.role {
        case .ordinary: nil
        case .requiredMarker: .matched
        case .optionalMarker: .optionalMarker
        case .failureEvent: .failed(StreamError.failure(message.event))
        }
    }

    /// Many servers leave out the blank line after their end marker. Any other event that is cut off is dropped.
    private func mayBeUnfinished(_ message: FeedMessage) -> Bool {
        message.isEndMarker && (message.entry.pointee.extent == .allButBlankLine || !isPartial(message))
    }

    /// Whether an event was cut off, and is not known by its data to be whole.
    private func isPartial(_ message: FeedMessage) -> Bool {
        message.entry.pointee.extent != .whole
            && !(rules.markers + [.done]).contains { $0.isData && $0.matches(type: "", data: message.data) }
    }

    /// A blank line is no message, but a loop over lines is given it.
    @inline(never)
    private mutating func passes(blankLine: FeedMessage, inspect: (FeedMessage) throws -> Inspection) -> Bool {
        do { return try rules.processing == nil && inspect(blankLine).isWanted } catch { return fail(error) }
    }

    private mutating func report(_ error: StreamError) {
        serverError = serverError ?? error
        if rules.processing == nil { end(.failed(error)) } else { faults.append(error) }
    }

    private mutating func fail(_ error: any Error) -> Bool {
        end(.failed(error))
        return false
    }
}
