import RunnelCore

/// What a benchmark has measured. An operation that failed is in no rate, and in no latency of whole operations.
public struct BenchmarkReport: Sendable, CustomStringConvertible {
    /// How the load was made.
    package struct Settings: Sendable {
        /// Without credentials or a query; `nil` in a merge of different ones.
        package var url: String?
        /// `nil` if they were opened as a rate needed them.
        package var connections: Int?
        package var rate: Double?
        package var threads: Int
        package var version: String = runnelVersion
        /// For `chat`: the model, the prompts, the limit and the goals, in words; `nil` in a merge of different ones.
        package var chat: String?
    }

    /// What was measured.
    public let kind: Benchmark.Kind
    /// The failures by cause: a status such as "503", or "connect", "timeout", "cut", "stream_error", "protocol" or "other".
    public internal(set) var errorsByCause: [String: Int] = [:]
    /// The first failure. A report that has been read from JSON has none.
    public var firstError: (any Error)? { firstFailure?.error }
    /// When the measured period started.
    package internal(set) var startedAt: Date = Date()
    /// The length of the measured period.
    public internal(set) var elapsed: Duration = .zero
    /// The idempotent requests that were sent again, because a reused connection had closed before any reply. They are no errors.
    package internal(set) var staleConnections: Int = 0
    /// The operations of a rate that were due, and were still waiting for a free connection at the end.
    package internal(set) var notStarted: Int = 0
    /// For `ws` without ``Benchmark/isReply``: the replies that differ from the message that was sent.
    package internal(set) var unmatchedReplies: Int = 0
    /// The times of whole operations.
    public internal(set) var latency: Histogram = Histogram()
    /// The times from the start of a stream to its first event.
    public internal(set) var firstEvent: Histogram = Histogram()
    /// The times between two events of a stream.
    public internal(set) var gap: Histogram = Histogram()
    /// The tokens and their times, for `chat`.
    public internal(set) var chat: ChatFigures = ChatFigures()
    /// How long the oldest operation that was open at the end had taken. It is in no latency, so a last stall shows here.
    package internal(set) var longestUnfinished: Duration = .zero
    /// The processor time of this whole process, in cores. Near the number of its I/O threads, the client may be the bottleneck.
    package internal(set) var processorLoad: Double = 0

    package internal(set) var settings: Settings
    var total: Work = Work()
    var timeline: Timeline = Timeline()
    private var firstFailure: (error: any Error, time: Duration)?

    init(kind: Benchmark.Kind, settings: Settings) {
        self.kind = kind
        self.settings = settings
    }

    /// The operations that succeeded.
    public var completed: Int { total.completed }
    /// The operations that failed.
    public var errors: Int { total.errors }
    /// The share of the operations that have ended that failed; `nil` if none has ended.
    public var errorRate: Double? { completed + errors > 0 ? Double(errors) / Double(completed + errors) : nil }
    /// The bytes of bodies and messages, including those of operations that were still open at the end.
    public var bytes: Int64 { total.bytes }
    /// The same bytes before decompression.
    package var wireBytes: Int64 { total.wireBytes }
    /// The events, including those of streams that were still open at the end.
    public var events: Int { total.events }

    /// Completed operations a second.
    public var perSecond: Double { rate(of: Double(completed)) }
    /// Bytes a second.
    public var bytesPerSecond: Double { rate(of: Double(bytes)) }
    /// Events a second.
    public var eventsPerSecond: Double { rate(of: Double(events)) }
    /// The tokens of completed answers, a second.
    public var outputTokensPerSecond: Double { rate(of: Double(chat.outputTokens)) }
    /// The completed requests that met the goals of their ``ChatOptions``, a second; `nil` without goals.
    public var goodputPerSecond: Double? { chat.goodCount.map { rate(of: Double($0)) } }

    /// The figures as a table.
    public var description: String { table }

    /// Whether nothing has happened that says anything of the server.
    package var isEmpty: Bool {
        let hasMovedBytes = (kind == .download || kind == .upload) && bytes > 0
        return errorRate == nil && events == 0 && !hasMovedBytes
    }

    /// Counts work at `time` in the measured period.
    mutating func add(_ work: Work, at time: Duration) {
        total += work
        timeline.add(work, at: time)
    }

    mutating func note(_ error: any Error, at time: Duration) {
        errorsByCause[ErrorCause.name(of: error), default: 0] += 1
        firstFailure = firstFailure ?? (error, time)
    }

    /// Adds the counts and the times of a part of the load that started `offset` later.
    mutating func add(_ other: BenchmarkReport, offset: Duration) {
        total += other.total
        timeline.add(other.timeline, offset: offset)
        errorsByCause.merge(other.errorsByCause, uniquingKeysWith: +)
        firstFailure = [firstFailure, other.firstFailure].compactMap { $0 }.min { $0.time < $1.time }
        staleConnections += other.staleConnections
        notStarted += other.notStarted
        unmatchedReplies += other.unmatchedReplies
        latency.add(other.latency)
        firstEvent.add(other.firstEvent)
        gap.add(other.gap)
        chat.add(other.chat)
        longestUnfinished = max(longestUnfinished, other.longestUnfinished)
    }

    private func rate(of amount: Double) -> Double { elapsed > .zero ? amount / elapsed.inSeconds : 0 }
}

extension BenchmarkReport.Settings {
    init(_ benchmark: Benchmark, target: Target, threads: Int) {
        var target = target
        target.userInfo = nil
        target.query = nil
        self.init(
            url: target.text, connections: benchmark.opensConnectionsAsNeeded ? nil : max(1, benchmark.connections),
            rate: benchmark.rate, threads: threads, chat: benchmark.kind == .chat ? benchmark.chat.summary : nil)
    }
}
