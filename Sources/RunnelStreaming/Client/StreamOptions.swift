import RunnelCore

/// How a stream starts, ends and comes back. Its time limits are the request's.
public struct StreamOptions: Sendable {
    /// 64 MiB.
    public static let defaultMaxEventSize: Int = 64 << 20

    /// Where to start. By default, the request's `Last-Event-ID` header.
    public var lastEventID: String?
    /// The query parameter that carries the position to the server. By default the `Last-Event-ID` header does.
    public var positionParameter: String?
    /// Whether the first request asks for a position of its own, so that a greeting's must not replace it. By default
    /// that is whether it has ``positionParameter`` or a `Last-Event-ID`.
    public var startsAtPosition: Bool?
    /// The stream is complete at the first of these, which is not delivered.
    public var endMarkers: [EndMarker]
    /// The stream stops once this many messages have been handled.
    public var count: Int?
    /// The stream stops after this long, which is a failure only if it has not opened by then.
    public var duration: Duration?
    /// A connection that hands out no message for this long is made again, or else fails with a timeout. Comments, pings
    /// and messages that are filtered out do not help, and the reader's own time does not count.
    public var staleAfter: Duration?
    /// Whether errors inside the stream are looked for, as by ``Feed/checkingErrors()``.
    /// By default they are, except for a GET.
    public var checksErrors: Bool?
    /// The reasons for an answer's end to accept besides those that are known to be good, such as "content_filter".
    public var allowedFinishReasons: Set<String> = []
    /// The event types that end the stream with a ``StreamError``. By default "error", on requests other than GET.
    public var failureEvents: Set<String>?
    /// Whether to connect again when a connection ends. By default the events of a GET do, and so do its lines and a
    /// WebSocket if they are resumed with a ``FeedCursor``.
    /// `true` allows any method to be sent again.
    public var reconnects: Bool?
    /// The waits between connections, and the failures that are worth another.
    public var retry: RetryPolicy
    /// The most bytes of one event's data, or of one line.
    public var maxEventSize: Int = defaultMaxEventSize
    /// Keeps the stream's status, for any task to look at.
    public var monitor: FeedMonitor?
    /// Told of each change of state.
    public var onStateChange: (@Sendable (StreamState) -> Void)?

    /// Whether a feed of events reads a reply of another type, but for a web page, as lines.
    package var acceptsLines: Bool = false

    /// Makes options.
    public init(
        lastEventID: String? = nil, until endMarkers: [EndMarker] = [], reconnects: Bool? = nil,
        retry: RetryPolicy = .reconnecting, onStateChange: (@Sendable (StreamState) -> Void)? = nil
    ) {
        self.lastEventID = lastEventID
        self.endMarkers = endMarkers
        self.reconnects = reconnects
        self.retry = retry
        self.onStateChange = onStateChange
    }
}

/// The state of a stream's connection.
public enum StreamState: Sendable {
    /// A request is on its way.
    case connecting
    /// The server has accepted it.
    case open(ResponseHead)
    /// The connection failed, or ended cleanly (`error` is `nil`), and another follows after `delay`.
    case waiting(delay: Duration, error: (any Error)?)
    /// The stream has ended, failed or been left.
    case closed
}
