import RunnelCore

/// A report as it is stored. Its keys are these names in snake case.
///
/// Version 1 has a subset of them, so whatever came later is optional.
struct ReportRecord: Codable {
    static let currentVersion: Int = 2

    var version: Int = currentVersion
    var startedAt: Measure
    var settings: Settings
    var seconds: Measure
    var completed: Count
    var perSecond: Measure
    var errors: Count
    @Nullable var errorRate: Double?
    var errorsByCause: [String: Count]
    var bytes: Count
    var bytesPerSecond: Measure
    var wireBytes: Count
    var staleConnections: Count
    var notStarted: Count?
    var clientLimited: Bool?
    var latencyMs: Percentiles
    var connectMs: Percentiles?
    var byName: [String: Named]?
    var timeline: Steps
    /// Under the names of the percentiles, without `_ms`.
    var histograms: [String: Buckets]
    var runId: String?
    var mergedRuns: [String]?

    // For `sse`.
    var events: Count?
    var eventsPerSecond: Measure?
    var silentStreams: Count?
    var firstEventMs: Percentiles?
    var gapMs: Percentiles?

    // For `ws`.
    var unmatchedReplies: Count?
    var extraMessages: Count?

    // For `http`, `chat` and `ws`.
    var goodRequests: Nullable<Count>?
    var goodputPerSecond: Nullable<Measure>?

    // For `feed`.
    var subscribers: Count?
    var subscriberErrors: Count?
    var published: Count?
    var delivered: Count?
    var lost: Count?
    var repeated: Count?
    var reconnects: Count?
    var lagMs: Percentiles?
    var deliveryTimeline: Steps?

    // For `chat`.
    var inputTokens: Nullable<Count>?
    var cachedInputTokens: Nullable<Count>?
    var outputTokens: Count?
    var outputTokensPerSecond: Measure?
    var tokenSource: TokenSource?
    var unstreamed: Count?
    var shortAnswers: Nullable<Count>?
    var ttftMs: Percentiles?
    var tpotMs: Percentiles?
    var itlMs: Percentiles?

    struct Settings: Codable {
        var kind: String
        @Nullable var url: String?
        @Nullable var `protocol`: String?
        @Nullable var connections: Count?
        @Nullable var streams: Count?
        @Nullable var rate: Measure?
        var threads: Count
        @Nullable var ordinaryClient: String?
        var runnel: String
        var chat: Nullable<String>?
        var goals: String?
    }

    enum TokenSource: String, Codable {
        case usage, chunks
    }

    /// In milliseconds. They follow from a histogram, so they are not read back.
    struct Percentiles: Codable {
        @Nullable var min: Double?
        @Nullable var mean: Double?
        @Nullable var p50: Double?
        @Nullable var p90: Double?
        @Nullable var p95: Double?
        @Nullable var p99: Double?
        @Nullable var p999: Double?
        @Nullable var max: Double?
    }

    struct Buckets: Codable {
        var minNs: Measure
        var meanNs: Measure
        var maxNs: Measure
        /// Each is a time in nanoseconds, and a count.
        var buckets: [[Int64]]
    }

    struct Named: Codable {
        var completed: Count
        var errors: Count
        var latencyMs: Percentiles
        var histogram: Buckets
    }

    /// Failures take amounts back, so they may be negative.
    struct Steps: Codable {
        var stepMs: Count
        var completed: [Int]
        var errors: [Int]
        var bytes: [Int]
        var events: [Int]
        var latencyP50Ms: [Measure?]?
        var latencyP99Ms: [Measure?]?
    }
}

/// Runs at several loads, as they are stored.
struct SweepRecord: Encodable {
    let version: Int = ReportRecord.currentVersion
    let runs: [ReportRecord]
}

/// A search, which is a sweep with more.
struct CapacityRecord: Encodable {
    let version: Int = ReportRecord.currentVersion
    /// Its one key is the unit.
    @Nullable var found: [String: Double]?
    let lowerBound: Bool
    let goals: String
    let attain: Double
    let runs: [ReportRecord]
    /// One for each run.
    let outcomes: [Capacity.Outcome]
}
