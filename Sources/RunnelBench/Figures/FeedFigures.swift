import RunnelCore

/// What a benchmark of a feed has measured. The published messages are its report's completed operations.
public struct FeedFigures: Sendable {
    /// The subscribers that have connected.
    public internal(set) var subscribers: Int = 0
    /// The subscribers that could not connect, or were turned away for good. They are among the report's errors.
    public internal(set) var subscriberErrors: Int = 0
    /// How often a published message has not reached a subscriber.
    public internal(set) var lost: Int = 0
    /// How often a message has reached a subscriber again, as in a replay.
    public internal(set) var repeated: Int = 0
    /// The connections that subscribers have opened after their first.
    public internal(set) var reconnects: Int = 0
    /// The times from when a published message was due to its first arrival at each subscriber.
    public internal(set) var lag: Histogram = Histogram()

    /// The deliveries and their lags, by when their messages were due.
    var timeline: Timeline = Timeline()

    /// The first arrivals of published messages.
    public var delivered: Int { lag.count }

    mutating func add(_ other: FeedFigures, offset: Duration) {
        subscribers += other.subscribers
        subscriberErrors += other.subscriberErrors
        lost += other.lost
        repeated += other.repeated
        reconnects += other.reconnects
        lag.add(other.lag)
        timeline.add(other.timeline, offset: offset)
    }
}
