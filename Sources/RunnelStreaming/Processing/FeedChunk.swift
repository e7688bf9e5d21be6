/// The output for some messages, which count as handled once it has been dealt with.
public struct FeedChunk: Sendable {
    /// What was written for the messages, in order.
    public let bytes: [UInt8]
    /// The number of messages. It is 0 in a chunk that has only faults.
    public var count: Int { range.count }
    /// The event type of the last message; empty if it is no event.
    public let type: String
    /// The position of the last message, or else of the feed; empty if there is none.
    public let position: String
    /// The damaged messages and the server's errors since the last chunk. The feed goes on, and fails at its end.
    public internal(set) var faults: [StreamError] = []

    /// The places of its messages in their batch.
    let range: Range<Int>
}
