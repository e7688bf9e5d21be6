import RunnelCore

/// How far a feed has been handled: all that a later connection or a later run needs to carry on.
struct FeedPlace: Equatable, Sendable {
    /// A message that is kept whole, since no position could fetch it again.
    struct SavedMessage: Codable, Equatable, Sendable {
        let kind: FeedMessage.Kind
        let type: String
        let id: String
        let position: String
        let data: Data
    }

    /// The most messages that may share a position.
    static let sharingLimit: Int = 10_000
    /// How many fingerprints are kept in any case, for a server that replays a backlog.
    static let backlogLimit: Int = 1000

    /// The latest position; empty while there is none.
    var position: String
    /// The distinct position before that, or else the one that the feed was started from.
    var previous: String
    /// Whether a message that was handled has stated `position`.
    var isStated: Bool = false
    /// Whether that message had it as a JSON number; `nil` if that is not known.
    var isNumber: Bool?
    /// Whether the feed has ever stated one position on two messages.
    var sharesPositions: Bool = false
    /// How many messages were delivered at `position` and at `previous`. All their fingerprints are kept.
    var count: Int = 0
    var previousCount: Int = 0
    /// Kept apart from `skipped`, so that a night of keep-alives does not push them out.
    var delivered: Fingerprints = Fingerprints()
    var skipped: Fingerprints = Fingerprints()
    /// The fingerprint of the latest connection's first message, if that was taken for a greeting.
    var greeting: UInt64?
    /// Messages before `position` that have yet to be handled.
    var unhandled: [SavedMessage] = []

    init(position: String = "") {
        self.position = position
        previous = position
    }

    /// Whether more messages may have the latest position. A time is taken to be shared without proof.
    func isShared(now: Date) -> Bool {
        sharesPositions || (isStated && OrderedPosition(position)?.isTime(now: now) == true)
    }

    /// Where to ask the server to carry on, so that it sends all the messages of a shared position.
    func resumePosition(now: Date) -> String {
        guard isShared(now: now) else { return position }
        guard let ordered = OrderedPosition(position) else { return previous }
        // After a greeting, the position before a backlog's first is a later one.
        return OrderedPosition.isAfter(position, previous) ? previous : ordered.predecessor
    }

    mutating func move(to newPosition: String, isStated: Bool) {
        if !newPosition.hasSameBytes(as: position) {
            // An empty ID is the server's way to say that no earlier one holds.
            previous = newPosition.isEmpty ? "" : position
            position = newPosition
            (previousCount, count) = (count, 0)
            self.isStated = false
        }
        if isStated { self.isStated = !newPosition.isEmpty }
    }

    mutating func record(_ fingerprint: UInt64, wasDelivered: Bool, isLate: Bool, keeping limit: Int) {
        guard wasDelivered else { return skipped.append(fingerprint, keeping: limit) }
        if isLate {
            previousCount = min(previousCount + 1, Self.sharingLimit)
        } else if !position.isEmpty {
            count = min(count + 1, Self.sharingLimit)
        }
        delivered.append(fingerprint, keeping: max(limit, count + previousCount))
    }

    /// Takes note if a new message has the position of the last one. A server that just says the same twice proves nothing.
    mutating func noteSharing(of stated: String, by fingerprint: UInt64, isFiltered: Bool) {
        guard !sharesPositions, isStated, stated.hasSameBytes(as: position) else { return }
        // Without an earlier position to go back to, a keep-alive that repeats the ID is too little reason.
        guard !previous.isEmpty || (count > 0 && !isFiltered) else { return }
        sharesPositions = !delivered.values.contains(fingerprint) && !skipped.values.contains(fingerprint)
    }
}

extension FeedPlace.SavedMessage {
    init(_ message: FeedMessage, at position: String) {
        self.init(kind: message.kind, type: message.type, id: message.id, position: position, data: Data(message.data))
    }
}
