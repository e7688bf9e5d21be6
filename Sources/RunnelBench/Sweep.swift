import RunnelCore

/// Runs of one benchmark at several loads.
///
/// ```swift
/// let sweep = try await benchmark.sweep(over: .rates([10, 20, 40]), on: client)
/// print(sweep)
/// try sweep.check()
/// ```
public struct Sweep: Sendable, CustomStringConvertible {
    /// The loads of a sweep.
    public struct Steps: Sendable {
        fileprivate var connections: [Int] = []
        fileprivate var rates: [Double] = []

        /// One run for each number of connections.
        public static func connections(_ counts: [Int]) -> Steps { Steps(connections: counts) }

        /// One run for each rate.
        public static func rates(_ rates: [Double]) -> Steps { Steps(rates: rates) }
    }

    /// The report of each run, in order.
    public internal(set) var runs: [BenchmarkReport] = []

    let kind: Benchmark.Kind
    let isOverRates: Bool

    /// One JSON object, with the reports in `runs`.
    public var json: String { ReportFile.text(of: SweepRecord(runs: runs.map(ReportRecord.init))) }

    /// A table with one row for each run.
    public var description: String { rows.inColumns }

    /// Throws unless every run is a success, as ``BenchmarkReport/check(_:)`` decides.
    public func check(_ requirements: [Requirement] = []) throws {
        try BenchmarkReport.check(runs.map { ($0, name(of: $0)) }, against: requirements)
    }
}

extension Benchmark {
    /// Runs the load once for each step. Cancelling ends it early, with the runs so far.
    ///
    /// Each run goes on through the prompts, bodies or mix where the last one stopped, so none measures a cache.
    ///
    /// - Parameters:
    ///   - steps: The values that take the place of ``connections`` or of ``rate``.
    ///   - client: What sends the requests.
    ///   - progress: Gets the current run's report so far, a few times a second.
    /// - Returns: The runs.
    /// - Throws: As ``run(on:progress:)``, or `HTTPError` if there are no steps.
    public func sweep(
        over steps: Sweep.Steps, on client: Client, progress: @escaping @Sendable (BenchmarkReport) -> Void = { _ in }
    ) async throws -> Sweep {
        let loads = steps.connections.map { ($0, rate) } + steps.rates.map { (connections, Optional($0)) }
        guard !loads.isEmpty else { throw HTTPError.invalidRequest("A sweep needs at least one load.") }
        // Before the first run, so that it is not lost to a later step that cannot work.
        try ProcessLimits.allowConnections(max(1, steps.connections.max() ?? 1))
        var sweep = Sweep(kind: kind, isOverRates: !steps.rates.isEmpty)
        var next = try await calibrated(on: client)
        if !sweep.isOverRates { next.opensConnectionsAsNeeded = false }
        for load in loads where sweep.runs.isEmpty || !Task.isCancelled {
            (next.connections, next.rate) = load
            let report = try await next.run(on: client, progress: progress)
            sweep.runs.append(report)
            next.goOn(after: report)
        }
        return sweep
    }

    /// Makes the next run send other requests than that of `report`.
    mutating func goOn(after report: BenchmarkReport) {
        firstNumber = report.nextNumber
        seed? &+= 1
    }
}
