import RunnelCore

/// How a feed is doing. As JSON it is the file that ``FeedMonitor/writingStatus(to:clock:isolation:during:)`` keeps.
public struct FeedStatus: Equatable, Sendable {
    /// The state of its connection.
    public enum State: String, Codable, Sendable {
        /// A request is on its way, or the feed has yet to start.
        case connecting
        /// The server has accepted it.
        case open
        /// Another connection follows after a wait.
        case waiting
        /// The feed has ended.
        case stopped
    }

    /// The state of its connection.
    public internal(set) var state: State = .connecting
    /// The position up to which messages have been dealt with; `nil` while there is none.
    public internal(set) var position: String?
    /// How many connections have been tried after the first.
    public internal(set) var reconnects: Int = 0
    /// When the latest message came, whatever has become of it.
    public internal(set) var lastMessageAt: Date?
    /// When this status was taken.
    public internal(set) var updatedAt: Date = Date()
    /// What has become of this run's messages.
    public internal(set) var tally: FeedTally = FeedTally()

    init() {}
}

extension FeedStatus: Codable {
    private enum CodingKeys: String, CodingKey {
        case version, state, position, reconnects, received, handled, filtered, replayed, damaged, pending
        case deadLetters = "dead_letters"
        case lastMessageAt = "last_message_at"
        case updatedAt = "updated_at"
    }

    private static let version: Int = 1

    private static var counts: [(CodingKeys, WritableKeyPath<FeedTally, Int>)] {
        [
            (.handled, \.handled), (.filtered, \.filtered), (.replayed, \.replayed), (.damaged, \.damaged),
            (.deadLetters, \.deadLetters), (.pending, \.pending),
        ]
    }

    /// Reads a status that this release or an earlier one has written.
    public init(from decoder: any Decoder) throws {
        let values = try decoder.container(keyedBy: CodingKeys.self)
        try values.requireVersion(upTo: Self.version, forKey: .version)
        state = try values.decode(State.self, forKey: .state)
        position = try values.decodeIfPresent(String.self, forKey: .position)
        reconnects = try values.decode(Int.self, forKey: .reconnects)
        lastMessageAt = try values.decodeIfPresent(Double.self, forKey: .lastMessageAt).map(
            Date.init(timeIntervalSince1970:))
        updatedAt = Date(timeIntervalSince1970: try values.decode(Double.self, forKey: .updatedAt))
        // Bounded, so that their sum cannot overflow.
        for (key, count) in Self.counts {
            tally[keyPath: count] = min(max(try values.decode(Int.self, forKey: key), 0), .max / 8)
        }
    }

    /// Writes the times as Unix times.
    public func encode(to encoder: any Encoder) throws {
        var values = encoder.container(keyedBy: CodingKeys.self)
        try values.encode(Self.version, forKey: .version)
        try values.encode(state, forKey: .state)
        try values.encode(position, forKey: .position)
        try values.encode(reconnects, forKey: .reconnects)
        try values.encode(lastMessageAt?.timeIntervalSince1970, forKey: .lastMessageAt)
        try values.encode(updatedAt.timeIntervalSince1970, forKey: .updatedAt)
        try values.encode(tally.received, forKey: .received)
        for (key, count) in Self.counts { try values.encode(tally[keyPath: count], forKey: key) }
    }
}
