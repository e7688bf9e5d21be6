import RunnelCore

/// The part of a ``FeedMachine`` that knows which messages are new, and where the feed stands.
///
/// A new message is first admitted, and moves the place only if it is then accepted.
struct PositionMachine {
    enum Admission {
        case new
        /// It repeats an earlier message, and its position proves that it is the same one.
        case replay
        /// It repeats an earlier message but has no position of its own, so the server may be saying the same thing anew.
        case repetition
    }

    /// Where a message stands among those of a run.
    enum Turn {
        /// An earlier run has saved it.
        case saved
        /// The first of its connection.
        case first
        case later
    }

    private struct Admitted {
        let fingerprint: UInt64
        let stated: String?
        let isNumber: Bool?
        let isWanted: Bool
        /// Whether it has come first on the previous connection too.
        let wasGreeting: Bool
    }

    /// The most bytes of a position. Servers commonly refuse a longer request line or header.
    private static let sizeLimit: Int = 8192

    /// After all the messages that have been accepted.
    private(set) var place: FeedPlace

    private let rules: FeedRules
    /// The place before the first pending message, while there is one.
    private var settled: FeedPlace?
    /// The pending messages, if the server could not be asked for them again from `settled`.
    private var unhandled: [FeedPlace.SavedMessage] = []
    /// Whether the position is that of a possible greeting, which older messages may follow.
    private var isAtGreeting: Bool = false
    /// Whether the server was given no position although there is one, and has yet to show that it starts over.
    private var awaitsReplay: Bool = false
    /// The position in force on this connection, which a message without its own inherits. It trails `place` in a replay.
    private var connectionPosition: String
    private var connectedAt: Date = .distantPast
    private var window: ReplayWindow?
    private var isReplaying: Bool = false
    private var admitted: Admitted?

    init(at place: FeedPlace, rules: FeedRules) {
        self.place = place
        self.rules = rules
        connectionPosition = place.position
    }

    /// What a later run needs in order to be given the pending messages again.
    var handledPlace: FeedPlace {
        guard var earlier = settled else { return place }
        if !unhandled.isEmpty {
            earlier = place
            earlier.unhandled = unhandled + place.unhandled
        }
        // A message's mere arrival may have shown this.
        earlier.sharesPositions = place.sharesPositions
        return earlier
    }

    /// Whether a greeting has been passed over, and no position has come since.
    @inline(__always) var followsGreeting: Bool { place.greeting != nil }

    /// The error if the message that was admitted cannot be handed out without risking a loss or a repeat.
    var obstacle: StreamError? {
        guard let admitted, admitted.isWanted, let stated = admitted.stated else { return nil }
        var position: String { String(excerptOf: place.position.utf8) }
        if awaitsReplay {
            return StreamError(
                .noPosition,
                "Several messages share the feed's only position, \(position), and the server has not sent them again.")
        }
        guard place.count >= FeedPlace.sharingLimit, stated == place.position, place.isShared(now: connectedAt) else {
            return nil
        }
        return StreamError(
            .crowdedPosition,
            "More than \(FeedPlace.sharingLimit) messages have the position \(position), so a new one could not be told from a replay."
        )
    }

    /// Returns the position to ask the server for; empty for none.
    mutating func beginConnection(now: Date) -> String {
        connectedAt = now
        connectionPosition = rules.dropsReplays ? place.resumePosition(now: now) : place.position
        // Without a position the server cannot have replayed anything, so an equal message is another one.
        let mayReplay = rules.dropsReplays && !place.position.isEmpty
        window = mayReplay ? ReplayWindow(after: place, isShared: place.isShared(now: now)) : nil
        awaitsReplay = mayReplay && connectionPosition.isEmpty && !rules.requestHasPosition
        isReplaying = false
        return connectionPosition
    }

    mutating func admit(_ message: FeedMessage, as turn: Turn, _ inspection: Inspection) -> Admission {
        admitted = nil
        // Without replays to drop, only a greeting and what follows it need a look. `endBatch` takes the other IDs.
        let needsLook = rules.dropsReplays || followsGreeting || (turn == .first && rules.positions != .none)
        guard needsLook, turn != .saved else { return .new }
        let stated = position(of: message, read: inspection.position)
        if let stated { connectionPosition = stated }
        let fingerprint = Fingerprints.make(position: connectionPosition, type: message.type, data: message.data)
        let lastGreeting = turn == .first ? place.greeting.moveOut() : nil
        isReplaying = window?.drops(fingerprint, position: stated) == true
        if isReplaying, stated != nil { awaitsReplay = false }
        guard !isReplaying else { return stated == nil ? .repetition : .replay }
        // Now and not when it is accepted: if that fails, it must be asked for again. A greeting only repeats a position.
        let isFiltered = inspection.use == .unwanted
        if let stated, rules.dropsReplays, turn != .first || !isFiltered {
            place.noteSharing(of: stated, by: fingerprint, isFiltered: isFiltered)
        }
        admitted = Admitted(
            fingerprint: fingerprint, stated: stated,
            isNumber: rules.positions == .inspected ? inspection.isPositionANumber : nil, isWanted: inspection.isWanted,
            wasGreeting: lastGreeting == fingerprint)
        return .new
    }

    /// Moves past the message that was admitted, and returns its position, or else the feed's.
    mutating func accept(_ message: FeedMessage, isHandedOut: Bool, mayBeGreeting: Bool) -> String {
        guard let admitted = admitted.moveOut() else { return place.position }
        // A server may greet with the present position, and then send older messages.
        let isGreeting = mayBeGreeting && !isHandedOut && admitted.stated != nil
        if isGreeting, !place.position.isEmpty || rules.requestHasPosition, !admitted.wasGreeting {
            place.greeting = admitted.fingerprint
            return place.position
        }
        if isHandedOut, rules.savesPosition { hold(message, at: admitted.stated) }
        let isLate = admitted.stated.map { window?.isLate($0, for: place) == true } ?? false
        if let stated = admitted.stated {
            if !isLate {
                place.move(to: stated, isStated: true)
                place.isNumber = admitted.isNumber
            }
            // The feed has moved on, so the same greeting next time is no message that it is stuck at.
            place.greeting = nil
            isAtGreeting = isGreeting
        }
        if rules.dropsReplays {
            place.record(admitted.fingerprint, wasDelivered: isHandedOut, isLate: isLate, keeping: rules.backlogLimit)
        }
        if isHandedOut { window?.noteDelivery() }
        return admitted.stated ?? place.position
    }

    /// Sees to it that a later run gets `message` if this one does not handle it.
    private mutating func hold(_ message: FeedMessage, at stated: String?) {
        let isBacklog = isAtGreeting && stated.map { !OrderedPosition.isAfter($0, place.position) } ?? false
        let needsCopy = settled == nil ? place.position.isEmpty || isBacklog : !unhandled.isEmpty
        settled = settled ?? place
        guard needsCopy, rules.isRemote else { return }
        unhandled.append(.init(message, at: stated ?? place.position))
    }

    /// The same for the next of the messages that an earlier run has saved.
    mutating func acceptSaved(isHandedOut: Bool) -> String {
        if isHandedOut, settled == nil { settled = place }
        return place.unhandled.isEmpty ? place.position : place.unhandled.removeFirst().position
    }

    /// No place lies between the messages of a batch, so those that are left are kept whole.
    mutating func leave(unhandled rest: [FeedPlace.SavedMessage]) { unhandled = rest }

    mutating func markHandled() {
        settled = nil
        unhandled = []
    }

    /// Takes the last event ID, which a block without data moves too. During a replay it is an old one.
    mutating func endBatch(_ batch: Batch) {
        guard rules.positions == .eventIDs, !isReplaying, let last = batch.lastEventID else { return }
        guard let id = canBeSent(last) ? last : batch.entries.last(where: { canBeSent($0.id) })?.id,
            id != connectionPosition
        else { return }
        connectionPosition = id
        place.move(to: id, isStated: false)
    }

    private func position(of message: FeedMessage, read: String?) -> String? {
        guard rules.positions == .eventIDs else { return read.flatMap { !$0.isEmpty && canBeSent($0) ? $0 : nil } }
        // A block without data may have changed the ID.
        let isNew = message.kind == .event && (message.entry.pointee.statesID || message.id != connectionPosition)
        return isNew && canBeSent(message.id) ? message.id : nil
    }

    /// Saving what no request can carry would fail every later run.
    private func canBeSent(_ position: String) -> Bool {
        position.withBytes {
            $0.count <= Self.sizeLimit && !(rules.sendsPositionInHeader && $0.contains(where: \.isControl))
        }
    }
}
