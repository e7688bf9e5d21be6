import RunnelCore

/// What a benchmark has measured. An operation that failed is in no rate, and in a latency only if it ran out of time.
public struct BenchmarkReport: Sendable, CustomStringConvertible {
    /// How the load was made. In a merge, numbers are added up, and text that differs is `nil`.
    public struct Settings: Sendable {
        /// The URL, without credentials or a query.
        public internal(set) var url: String?
        /// "HTTP/1.1" or "HTTP/2"; `nil` if no connection was made.
        public internal(set) var httpVersion: String?
        /// For `chat`: the model, the prompts, the limit and the goals, in words.
        public internal(set) var chat: String?
        /// For `http` and `ws`: the goal, in words.
        public internal(set) var goals: String?
        /// Why requests took the ordinary client in place of the fast path, as a clause; `nil` if they did not.
        public internal(set) var ordinaryClientReason: String?

        /// `nil` if they were opened as a rate needed them.
        var connections: Int?
        var streams: Int? = 1
        var rate: Double?
        var threads: Int = 1
        var version: String = runnelVersion

        mutating func note(_ versions: Set<String>) {
            httpVersion = versions.isEmpty ? nil : versions.sorted().joined(separator: " and ")
        }
    }

    /// What was measured.
    public let kind: Benchmark.Kind
    /// How the load was made.
    public internal(set) var settings: Settings
    /// The failures by cause: a status such as "503", or "connect", "timeout", "unfinished", "cut", "stream_error",
    /// "protocol" or "other".
    public internal(set) var errorsByCause: [String: Int] = [:]
    /// The first failure. A report that has been read from JSON has none.
    public var firstError: (any Error)? { firstFailure?.error }
    /// The length of the measured period, without the grace.
    public internal(set) var elapsed: Duration = .zero
    /// The requests that were sent again, because a kept connection had closed or an HTTP/2 server had refused them
    /// unprocessed. They are no errors.
    public internal(set) var staleConnections: Int = 0
    /// The operations of a rate that were due, and were still waiting for a free connection at the end.
    public internal(set) var notStarted: Int = 0
    /// For `sse`: the streams that were open through the last half of the run, and had no event in it.
    public internal(set) var silentStreams: Int = 0
    /// For `ws` without ``Benchmark/isReply``: the incoming messages that differ from the one that was sent.
    public internal(set) var unmatchedReplies: Int = 0
    /// The times of whole operations. One that has timed out or is unfinished is in it with the time that it had waited.
    public internal(set) var latency: Histogram = Histogram()
    /// The times to set up each connection, with TLS and a WebSocket's upgrade.
    public internal(set) var connectTime: Histogram = Histogram()
    /// The times from the start of a stream to its first event.
    public internal(set) var firstEvent: Histogram = Histogram()
    /// The times between two events of a stream.
    public internal(set) var gap: Histogram = Histogram()
    /// The tokens and their times, for `chat`.
    public internal(set) var chat: ChatFigures = ChatFigures()
    /// The deliveries and their times, for `feed`.
    public internal(set) var feed: FeedFigures = FeedFigures()
    /// The figures for each name in a ``Benchmark/mix``.
    public internal(set) var byName: [String: NamedFigures] = [:]
    /// Whether this process's own threads were so busy that they, and not the server, may have been the bottleneck.
    public internal(set) var isClientLimited: Bool = false

    /// When the measured period started.
    var startedAt: Date = Date()
    var total: Work = Work()
    var inPeriod: PeriodWork = PeriodWork()
    var timeline: Timeline = Timeline()
    /// The operations that have met every goal; `nil` without goals.
    var goodCount: Int?
    /// Kept only for a rate with goals, and not stored.
    var trend: LatencyTrend = LatencyTrend()
    /// For `ws` with a message of the caller's, whose reply is the next one: how many more came than were sent.
    var extraMessages: Int = 0
    /// A random name, since runs with one start in which everything fails may agree in all else.
    var runID: String?
    /// What identifies each run in a merge; empty for one run.
    var mergedRuns: [String] = []
    /// The most operations that a rate could have open at once, if it has needed that many. It is not stored.
    var reachedWorkerLimit: Int?
    /// The number that the next operation would have had.
    var nextNumber: Int = 0
    var firstFailure: (error: any Error, time: Duration)?

    init(kind: Benchmark.Kind, settings: Settings) {
        self.kind = kind
        self.settings = settings
    }

    /// The operations that succeeded, even if they ended in the grace.
    public var completed: Int { total.completed }
    /// The operations that failed.
    public var errors: Int { total.errors }
    /// The share of the operations that have ended that failed; `nil` if nothing at all has been measured.
    /// For `feed` it is that of the messages or of the subscribers, whichever is greater.
    public var errorRate: Double? {
        guard !isEmpty else { return nil }
        let subscribers = max(1, feed.subscribers, feed.subscriberErrors, settings.connections ?? 0)
        return max(
            Double(operationErrors) / Double(max(1, completed + operationErrors)),
            Double(feed.subscriberErrors) / Double(subscribers))
    }
    /// The bytes of bodies and messages, including those of streams and transfers that were still open at the end.
    public var bytes: Int64 { total.bytes }
    /// The events, including those of streams that were still open at the end.
    public var events: Int { total.events }

    /// Completed operations a second. Like each rate, it counts only the work that was done in the measured period.
    public var perSecond: Double { rate(of: inPeriod.completed) }
    /// Bytes a second.
    public var bytesPerSecond: Double { rate(of: inPeriod.bytes) }
    /// Events a second.
    public var eventsPerSecond: Double { rate(of: inPeriod.events) }
    /// The tokens of completed answers, a second.
    public var outputTokensPerSecond: Double { rate(of: inPeriod.outputTokens) }
    /// The completed operations that met every goal, a second; `nil` without goals.
    public var goodputPerSecond: Double? { goodCount.map { _ in rate(of: inPeriod.good) } }

    /// The figures as a table.
    public var description: String { table }

    /// The errors without those of a feed's subscribers.
    var operationErrors: Int { max(0, errors - feed.subscriberErrors) }

    /// Whether nothing has happened that says anything of the server.
    var isEmpty: Bool {
        let hasMovedBytes = (kind == .download || kind == .upload) && bytes > 0
        return completed + errors == 0 && events == 0 && !hasMovedBytes
    }

    /// Adds the counts and the times of a part of the load that started `offset` later.
    mutating func add(_ other: BenchmarkReport, offset: Duration) {
        total += other.total
        inPeriod += other.inPeriod
        timeline.add(other.timeline, offset: offset)
        errorsByCause.merge(other.errorsByCause, uniquingKeysWith: +)
        byName.merge(other.byName) { $0.adding($1) }
        firstFailure = [firstFailure, other.firstFailure].compactMap { $0 }.min { $0.time < $1.time }
        staleConnections += other.staleConnections
        notStarted += other.notStarted
        silentStreams += other.silentStreams
        unmatchedReplies += other.unmatchedReplies
        extraMessages += other.extraMessages
        latency.add(other.latency)
        connectTime.add(other.connectTime)
        firstEvent.add(other.firstEvent)
        gap.add(other.gap)
        chat.add(other.chat)
        feed.add(other.feed, offset: offset)
        goodCount = Optional.sum(goodCount, other.goodCount)
        trend.add(other.trend)
        isClientLimited = isClientLimited || other.isClientLimited
    }

    /// A stored report may hold any numbers, and JSON has no infinity.
    private func rate(of amount: Double) -> Double {
        elapsed > .zero ? min(max(amount, 0) / elapsed.inSeconds, 1e18) : 0
    }
}
