/// One of the sets of times that a report has, with its names.
struct Distribution: Sendable {
    /// Its name in the JSON, without `_ms`.
    let key: String
    /// Its name in a table, and above a chart.
    let label: String
    let heading: String
    let keyPath: any WritableKeyPath<BenchmarkReport, Histogram> & Sendable

    static let latency: Distribution = Distribution(
        key: "latency", label: "latency", heading: "Latency", keyPath: \.latency)

    static let connect: Distribution = Distribution(
        key: "connect", label: "connect", heading: "Time to connect", keyPath: \.connectTime)

    static func all(of kind: Benchmark.Kind) -> [Distribution] { ofOperations(of: kind) + [connect] }

    /// Those of a kind, the most telling first.
    static func ofOperations(of kind: Benchmark.Kind) -> [Distribution] {
        switch kind {
        case .sse:
            [
                Distribution(
                    key: "first_event", label: "first event", heading: "Time to the first event", keyPath: \.firstEvent),
                Distribution(key: "gap", label: "gap", heading: "Time between events", keyPath: \.gap), latency,
            ]
        case .chat:
            [
                Distribution(
                    key: "ttft", label: "first token", heading: "Time to the first token",
                    keyPath: \.chat.timeToFirstToken),
                Distribution(
                    key: "tpot", label: "per token", heading: "Time per output token",
                    keyPath: \.chat.timePerOutputToken),
                Distribution(
                    key: "itl", label: "gap", heading: "Time between chunks", keyPath: \.chat.interTokenLatency),
                latency,
            ]
        case .feed:
            [
                Distribution(key: "lag", label: "lag", heading: "Lag", keyPath: \.feed.lag),
                Distribution(key: "latency", label: "publish", heading: "Time to publish", keyPath: \.latency),
            ]
        default:
            [latency]
        }
    }
}

extension BenchmarkReport {
    subscript(distribution: Distribution) -> Histogram { self[keyPath: distribution.keyPath] }

    /// Those that have records.
    var distributions: [Distribution] { Distribution.all(of: kind).filter { self[$0].count > 0 } }
}
