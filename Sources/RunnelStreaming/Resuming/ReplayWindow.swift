/// The start of a connection, during which messages that were handled before are dropped.
///
/// It lasts until the first new message. Many servers send a greeting before they replay, so two kinds of new message leave
/// it open: one that the reader skips, and one without a position that comes before any with a position. After those,
/// only a message with a position of its own can show that a replay is under way.
///
/// The messages of a shared position were asked for again, and may come in any order. So for a feed that shares positions, it never
/// closes to a message that has one.
struct ReplayWindow {
    private let isShared: Bool
    /// The feed's position when the connection was made.
    private let start: String
    /// How often each message may still be repeated.
    private var repeats: [UInt64: Int] = [:]
    private var isOpen: Bool = true
    private var hasSeenPosition: Bool = false
    private var followsNewMessage: Bool = false

    init(after place: FeedPlace, isShared: Bool) {
        self.isShared = isShared
        start = place.position
        for fingerprint in place.delivered.values + place.skipped.values { repeats[fingerprint, default: 0] += 1 }
    }

    /// Returns whether the message is a replay. `position` is the one that it states itself.
    mutating func drops(_ fingerprint: UInt64, position: String?) -> Bool {
        guard isOpen || (isShared && position != nil) else { return false }
        if position != nil { hasSeenPosition = true }
        guard position != nil || !followsNewMessage, let count = repeats[fingerprint], count > 0 else {
            followsNewMessage = true
            return false
        }
        repeats[fingerprint] = count - 1
        followsNewMessage = false
        return true
    }

    /// Whether a new message is from before `place`, and has come only because the feed was asked to go back.
    func isLate(_ position: String, for place: FeedPlace) -> Bool {
        guard isShared, position != place.position else { return false }
        return position == place.previous || OrderedPosition.isAfter(start, position)
    }

    mutating func noteDelivery() {
        if hasSeenPosition { isOpen = false }
    }
}
