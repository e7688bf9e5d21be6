/// What has become of each message of a run.
public struct FeedTally: Equatable, Sendable {
    /// Handed out, and dealt with.
    public internal(set) var handled: Int = 0
    /// Handed out or waiting in a batch, and not dealt with yet.
    public internal(set) var pending: Int = 0
    /// Not wanted, as most end markers are not.
    public internal(set) var filtered: Int = 0
    /// Known from an earlier connection.
    public internal(set) var replayed: Int = 0
    /// Of no use, and kept nowhere.
    public internal(set) var damaged: Int = 0
    /// Kept as a ``DeadLetter``.
    public internal(set) var deadLetters: Int = 0

    /// The sum of the others.
    public var received: Int { handled + pending + filtered + replayed + damaged + deadLetters }
}
