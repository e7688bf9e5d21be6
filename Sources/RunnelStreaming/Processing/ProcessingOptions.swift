import RunnelCore

/// How ``Feed/process(_:isolation:inspect:handle:)`` reads a feed.
public struct ProcessingOptions: Sendable {
    /// How messages are gathered for a handler that may fail. By default it gets all that have arrived, and its failure
    /// ends the feed.
    public var batches: BatchOptions?
    /// Keeps a message that is damaged, or on which the handler of ``batches`` has failed for good, so that the feed can
    /// go on and succeed. The position moves only once it has returned. ``DeadLetterFile`` is one place to keep them.
    public var onDeadLetter: (@Sendable (DeadLetter) async throws -> Void)?
    /// Whether the messages should be JSON, which ``FeedMessage/json`` then lends.
    ///
    /// One that starts like an object and is none is *damaged*: it is not inspected, and the feed fails at its end. So does
    /// a feed without any JSON. Other text among the JSON, such as `ping`, is inspected as usual.
    public var expectsJSON: Bool = false
    /// Whether the feed fails unless a message is found to be ``Inspection/isLast``.
    public var awaitsLast: Bool = false
    /// Whether the output is meant to have a model's answer, so that it is a failure if all of it is blank.
    public var extractsAnswer: Bool = false

    /// Makes the default options.
    public init() {}
}

/// How messages are handed to a handler that does work of its own, such as a database transaction.
///
/// A saved position moves only when the handler has returned, and is on disk before it is called again. So after a crash,
/// only the batch that was running comes again.
public struct BatchOptions: Sendable {
    /// The most messages in a batch. It also ends before its output would pass 16 MiB, unless it has only one message.
    public var size: Int
    /// The longest that a message waits for its batch to fill.
    public var wait: Duration
    /// How often a handler that throws is called again with the same messages.
    ///
    /// After that, with ``ProcessingOptions/onDeadLetter``, the batch is halved until the failing messages are found. Each of
    /// those gets its retries too. After 20 dead letters in a row, the next failure throws
    /// ``StreamError/Kind/brokenHandler``.
    public var retries: Int
    /// The waits between those calls.
    public var backoff: Backoff = Backoff()
    /// Told of each failure that another call will follow, and of the wait before that.
    public var onRetry: (@Sendable (any Error, Duration) -> Void)?

    /// Makes options.
    public init(size: Int = 1, wait: Duration = .seconds(1), retries: Int = 0) {
        self.size = size
        self.wait = wait
        self.retries = retries
    }
}
