import RunnelCore

/// Load against a server of your own. It sends no warm-up, probe or retry.
public struct Benchmark: Sendable {
    /// What one operation is.
    public struct Kind: Hashable, Sendable {
        /// The kind's name.
        public let name: String

        /// A request and its whole reply.
        public static let http: Kind = Kind(name: "http")
        /// An event stream, to its end.
        public static let sse: Kind = Kind(name: "sse")
        /// One GET, whose body is discarded.
        public static let download: Kind = Kind(name: "download")
        /// A request with the request's own body, or with one of ``Benchmark/size`` bytes.
        public static let upload: Kind = Kind(name: "upload")
        /// A message of ``Benchmark/size`` bytes, and the next message back.
        public static let ws: Kind = Kind(name: "ws")

        package static let all: [Kind] = [.http, .sse, .download, .upload, .ws]
    }

    /// What one operation is.
    public var kind: Kind
    /// What to send.
    public var request: Request
    /// How many operations run at once, each on its own connection.
    public var connections: Int = 1
    /// When to stop; by default after ten seconds, or never if there is a ``count``.
    public var duration: Duration?
    /// How many operations to run in all.
    public var count: Int?
    /// Operations to start a second. Each is then timed from when it was due, so a stall is not hidden.
    public var rate: Double?
    /// The bytes of a message (64 by default) or of an upload (16 MiB).
    public var size: Int?

    /// Makes a benchmark.
    public init(_ kind: Kind, request: Request) {
        self.kind = kind
        self.request = request
    }

    /// Runs the load. Cancelling ends it early, with the report so far. `progress` gets one a few times a second.
    public func run(on client: Client, progress: @escaping @Sendable (BenchmarkReport) -> Void = { _ in }) async throws
        -> BenchmarkReport
    {
        let workload: Workload = try Workload(self, client: client)
        let workers: Int = max(1, min(connections, count ?? .max))
        try ProcessLimits.allowDescriptors(workers)
        let recorder: Recorder = Recorder(self, workers: workers, clock: client.clock)
        await withTaskGroup(of: Void.self) { group in
            group.addTask {
                await withDiscardingTaskGroup { group in
                    for worker in 0..<workers { group.addTask { await workload.run(as: worker, recorder: recorder) } }
                }
            }
            if let duration = duration ?? (count == nil ? .seconds(10) : nil) {
                group.addTask { try? await recorder.stopwatch.sleep(until: duration.clamped) }
            }
            group.addTask {
                while (try? await recorder.stopwatch.sleep(for: .milliseconds(250))) != nil {
                    progress(recorder.report)
                }
            }
            await group.next()
            recorder.stop()
            group.cancelAll()
        }
        return recorder.report
    }
}
