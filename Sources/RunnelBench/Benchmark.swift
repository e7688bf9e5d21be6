import RunnelCore
import RunnelQuery
import RunnelStreaming
import RunnelWebSocket

/// Load against a server of your own. It sends no probe, and retries no failure.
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

        package static let all: [Kind] = [.http, .sse, .chat, .download, .upload, .ws]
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
    /// How many operations run at once, each on its own connection.
    public var connections: Int = 1
    /// Whether a ``rate`` gets as many connections as it needs, in place of ``connections``.
    public var opensConnectionsAsNeeded: Bool = false
    /// When to stop; by default after ten seconds, or never if there is a ``count``. Chat answers that have begun are waited for.
    public var duration: Duration?
    /// How many operations to run in all.
    public var count: Int?
    /// Operations to start a second. Each is then timed from when it was due, so a stall is not hidden.
    public var rate: Double?
    /// How a ``rate`` spaces the starts.
    public var arrivals: Arrivals = .even
    /// How long to run before the measured period. Operations that start then are in no figure.
    public var warmup: Duration = .zero
    /// When to begin, so that several machines can begin together.
    package var startTime: Date?
    /// Makes generated prompts and random arrivals repeatable.
    public var seed: Int?
    /// The bytes of a message (64 by default) or of an upload (16 MiB).
    public var size: Int?
    /// For `http` and `sse`: bodies to send in turn. They are JSON unless the request has a `Content-Type`.
    public var bodies: [Data] = []
    /// For `sse`: what ends a stream.
    public var endMarkers: [EndMarker] = []
    /// For `chat`: what to ask, and the goals for the answers.
    public var chat: ChatOptions = ChatOptions()
    /// For `ws`: the message to send, in place of one of ``size`` bytes.
    public var message: WebSocketMessage?
    /// For `ws`: which incoming message answers the one that was sent. By default the next one does.
    public var isReply: (@Sendable (WebSocketMessage) -> Bool)?

    /// For `sse`: the conditions that end or fail a stream.
    package var endings: [JSONCondition] = []
    package var failures: [JSONCondition] = []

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
    /// - Returns: The figures. Operations that fail are counted there, and not thrown.
    /// - Throws: `HTTPError` for settings that cannot be used.
    public func run(on client: Client, progress: @escaping @Sendable (BenchmarkReport) -> Void = { _ in }) async throws
        -> BenchmarkReport
    {
        try await Run(self, on: client).perform(progress: progress)
    }
}
