import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// Load against a server of your own. It retries no failure.
///
/// ```swift
/// var benchmark = Benchmark(.http, request: .get("http://localhost:8080/items"))
/// benchmark.connections = 16
/// let report = try await benchmark.run(on: Client())
/// print(report.perSecond, report.latency.percentile(99))
/// ```
public struct Benchmark: Sendable {
    /// What one operation is.
    public struct Kind: Hashable, Sendable {
        /// The kind's name.
        public let name: String

        /// A request and its whole reply.
        public static let http: Kind = Kind(name: "http")
        /// An event stream, to its end.
        public static let sse: Kind = Kind(name: "sse")
        /// A prompt, and a language model's streamed answer. See ``ChatOptions``.
        public static let chat: Kind = Kind(name: "chat")
        /// One GET, whose body is discarded.
        public static let download: Kind = Kind(name: "download")
        /// A request with the request's own body, or with one of ``Benchmark/size`` bytes.
        public static let upload: Kind = Kind(name: "upload")
        /// A message, and the reply to it.
        public static let ws: Kind = Kind(name: "ws")
        /// A message that is published to the request's subscribers. See ``FeedOptions``.
        public static let feed: Kind = Kind(name: "feed")

        /// Every kind.
        public static let all: [Kind] = [.http, .sse, .chat, .download, .upload, .ws, .feed]

        /// Whether an operation may go on after the run without being an error. Its work then counts as it comes.
        var mayOutlastRun: Bool { [.sse, .download, .upload].contains(self) }

        /// Whether the time of an operation says how well it was served.
        package var takesGoals: Bool { [.http, .chat, .ws].contains(self) }
    }

    /// How a ``rate`` spaces the starts.
    public struct Arrivals: Hashable, Sendable {
        package let name: String

        /// Equal gaps.
        public static let even: Arrivals = Arrivals(name: "even")
        /// Random gaps, as between users who know nothing of each other.
        public static let poisson: Arrivals = Arrivals(name: "poisson")
    }

    /// What one operation is.
    public var kind: Kind
    /// What to send.
    public var request: Request
    /// How many connections carry the load. They are opened before the run. For `feed` they are the subscribers.
    public var connections: Int = 1
    /// For any kind but `ws`: how many operations run at once on each HTTP/2 connection, up to the server's limit.
    public var streams: Int = 1
    /// Whether a ``rate`` gets as many connections as it needs, in place of ``connections``.
    public var opensConnectionsAsNeeded: Bool = false
    /// The length of the measured period; by default ten seconds, or unlimited if there is a ``count``.
    public var duration: Duration?
    /// How long after that period its operations have to finish, before they are errors of the cause "unfinished".
    /// By default it is ten seconds, or unlimited for `chat`.
    public var grace: Duration?
    /// How many operations to run in all.
    public var count: Int?
    /// Operations to start a second. Each is then timed from when it was due, so a stall is not hidden.
    public var rate: Double?
    /// How a ``rate`` spaces the starts.
    public var arrivals: Arrivals = .even
    /// How long to run before the measured period. What starts then counts only toward the rates, unless it hangs.
    public var warmup: Duration = .zero
    /// When to begin, so that several machines can begin together.
    public var startTime: Date?
    /// Makes generated prompts and random arrivals repeatable.
    public var seed: Int?
    /// The bytes of a message (64 by default) or of an upload (16 MiB).
    public var size: Int?
    /// For `http` and `sse`: bodies to send in turn. They are JSON unless the request has a `Content-Type`.
    public var bodies: [Data] = []
    /// For `http`: requests to send in proportion to their weights, in place of ``request``. They must share its origin.
    public var mix: [WeightedRequest] = []
    /// For `sse`: what ends a stream.
    public var endMarkers: [EndMarker] = []
    /// For `sse`: whether an event's JSON ends its stream. A stream that ends without such an event is an error.
    public var isLast: (@Sendable (JSONView) -> Bool)?
    /// For `http` and `sse`: whether the JSON of a body or an event makes its operation an error.
    public var isFailure: (@Sendable (JSONView) -> Bool)?
    /// For `chat`: what to ask, and the goals for the answers.
    public var chat: ChatOptions = ChatOptions()
    /// For `feed`: how messages are published, and how subscribers connect.
    public var feed: FeedOptions = FeedOptions()
    /// For `http`, `chat` and `ws`: the longest time of an operation that counts toward goodput.
    public var latencyGoal: Duration?
    /// For `ws`: the message to send, in place of one of ``size`` bytes.
    public var message: WebSocketMessage?
    /// For `ws`: which incoming message is the reply. By default that is the echo, or with a ``message`` the next one.
    public var isReply: (@Sendable (WebSocketMessage) -> Bool)?
    /// Gets each measured operation as it ends, on the thread that has run it. It must not take long.
    public var onOperation: (@Sendable (Operation) -> Void)?

    /// The number of the first operation, from which a sweep's later runs go on through the prompts.
    var firstNumber: Int = 0

    /// Makes a benchmark.
    public init(_ kind: Kind, request: Request) {
        self.kind = kind
        self.request = request
    }

    /// Runs the load. Cancelling ends it early, with the report so far.
    ///
    /// - Parameters:
    ///   - client: What sends the requests. On Linux the load is spread over its engine's event loops.
    ///   - progress: Gets the report so far, a few times a second.
    /// - Returns: The figures. Operations that fail are counted there; ``BenchmarkReport/check(_:)`` throws for them.
    /// - Throws: `HTTPError` or ``BenchmarkError`` for settings that cannot be used, or the failure of a request
    ///   that was to find a ``ChatOptions/tokenScale``.
    public func run(on client: Client, progress: @escaping @Sendable (BenchmarkReport) -> Void = { _ in }) async throws
        -> BenchmarkReport
    {
        try await Run(calibrated(on: client).normalized, on: client).perform(progress: progress)
    }
}
