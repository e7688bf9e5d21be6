import RunnelCore

/// What a benchmark has measured. An operation that failed is in no rate, and in no latency of whole operations.
public struct BenchmarkReport: Sendable, CustomStringConvertible {
    /// What happened in one stretch of the run.
    package struct Sample: Sendable {
        package var completed: Int = 0
        package var bytes: Int64 = 0
        package var events: Int = 0
    }

    private static let sampleLimit: Int = 200

    /// What was measured.
    public let kind: Benchmark.Kind
    /// The operations that succeeded.
    public internal(set) var completed: Int = 0
    /// The operations that failed.
    public internal(set) var errors: Int = 0
    /// The first failure.
    public internal(set) var firstError: (any Error)?
    /// The length of the measured period.
    public internal(set) var elapsed: Duration = .zero
    /// The bytes of bodies and messages, including those of operations that were still open at the end.
    public internal(set) var bytes: Int64 = 0
    /// The events, including those of streams that were still open at the end.
    public internal(set) var events: Int = 0
    /// The times of whole operations.
    public internal(set) var latency: Histogram = Histogram()
    /// The times from the start of a stream to its first event.
    public internal(set) var firstEvent: Histogram = Histogram()
    /// The times between two events of a stream.
    public internal(set) var gap: Histogram = Histogram()
    /// How long the oldest operation that was open at the end had taken. It is in no latency, so a last stall shows here.
    public internal(set) var longestUnfinished: Duration = .zero
    /// The processor time of this whole process, in cores. Near 1 or above, the client may be the bottleneck.
    public internal(set) var processorLoad: Double = 0

    /// The run in stretches of `sampleLength`, which doubles as needed to keep their number bounded.
    package private(set) var samples: [Sample] = []
    package private(set) var sampleLength: Duration = .milliseconds(50)

    init(kind: Benchmark.Kind) { self.kind = kind }

    /// The figures as a table.
    public var description: String { table }

    /// Completed operations a second.
    public var perSecond: Double { rate(of: Double(completed)) }
    /// Bytes a second.
    public var bytesPerSecond: Double { rate(of: Double(bytes)) }
    /// Events a second.
    public var eventsPerSecond: Double { rate(of: Double(events)) }

    /// Counts work at `time`. Negative amounts take back what a failed operation had brought.
    mutating func add(_ work: Sample, at time: Duration) {
        (completed, bytes, events) = (completed + work.completed, bytes + work.bytes, events + work.events)
        while time / sampleLength >= Double(Self.sampleLimit) {
            samples = stride(from: 0, to: samples.count, by: 2).map { samples[$0...].prefix(2).reduce(Sample(), +) }
            sampleLength *= 2
        }
        let index: Int = Int(time / sampleLength)
        while samples.count <= index { samples.append(Sample()) }
        samples[index] = samples[index] + work
    }

    private func rate(of amount: Double) -> Double { elapsed > .zero ? amount / elapsed.inSeconds : 0 }
}

extension BenchmarkReport.Sample {
    static func + (left: Self, right: Self) -> Self {
        Self(
            completed: left.completed + right.completed, bytes: left.bytes + right.bytes,
            events: left.events + right.events)
    }
}
