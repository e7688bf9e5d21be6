import RunnelCore

/// What a search for the highest load has found, with its trials.
public struct Capacity: Sendable, CustomStringConvertible {
    /// Why a trial has passed or failed.
    enum Outcome: String, Encodable {
        case passed
        case missedGoals = "missed_goals"
        case growingQueue = "growing_queue"

        init(of report: BenchmarkReport, attaining share: Double) {
            // Less a little, so that 99 of 100 are not lost to rounding.
            let needed = max(1, share * Double(report.dueCount) - 1e-9)
            if Double(report.goodCount ?? 0) < needed {
                self = .missedGoals
            } else {
                self = report.trend.keepsRising(over: report.elapsed) ? .growingQueue : .passed
            }
        }
    }

    let search: LoadSearch
    let goals: Goals
    /// The share of the operations that must meet the goals.
    let attainment: Double
    private(set) var sweep: Sweep
    private(set) var outcomes: [Outcome] = []
    /// Whether the search has stopped because the server no longer answered after a trial.
    var hasStalled: Bool = false

    init(_ search: LoadSearch, goals: Goals, attainment: Double, kind: Benchmark.Kind) {
        self.search = search
        self.goals = goals
        self.attainment = attainment
        sweep = Sweep(kind: kind, isOverRates: search.unit == .rate)
    }

    /// The report of each trial, in the order in which they ran.
    public var runs: [BenchmarkReport] { sweep.runs }

    /// The highest rate or number of connections that has passed; `nil` if none has.
    public var found: Double? { search.result(of: trials)?.load }

    /// The report of the trial at that load.
    public var foundRun: BenchmarkReport? { found.flatMap { load in runs.last { sweep.load(of: $0) == load } } }

    /// Whether the server may carry more, because this client was the bottleneck or the search was cut short.
    public var isLowerBound: Bool { search.result(of: trials)?.isLowerBound ?? false }

    /// One JSON object, with the result in `found` and the reports in `runs`.
    public var json: String { ReportFile.text(of: CapacityRecord(self)) }

    /// A table with one row for each trial, and the result.
    public var description: String { rows.inColumns + "\n\n" + conclusion }

    /// Throws ``BenchmarkError`` unless a load has passed, and its report meets `requirements`.
    ///
    /// The errors of a trial are no failure of the search: they have counted against its goals.
    public func check(_ requirements: [Requirement] = []) throws {
        try BenchmarkReport.checkEvidence(of: runs)
        guard let run = foundRun else { throw BenchmarkError(.noCapacity, conclusion) }
        try BenchmarkError.requireNone(of: requirements.failures(in: run.json))
    }

    var trials: [LoadSearch.Trial] {
        zip(runs, outcomes).map { run, outcome in
            let hasOneMiss = run.dueCount > 1 && run.goodCount == run.dueCount - 1
            return .init(
                load: sweep.load(of: run), hasPassed: outcome == .passed, isClientLimited: isLimited(run),
                isDoubtful: outcome == .missedGoals && hasOneMiss)
        }
    }

    /// Running out of connections is the server's doing if operations then wait for longer than they may take in all.
    private func isLimited(_ run: BenchmarkReport) -> Bool {
        guard let most = run.reachedWorkerLimit, let rate = run.settings.rate else { return run.isClientLimited }
        return run.isClientLimited || Double(most) / rate < (goals.latency ?? .never).inSeconds
    }

    mutating func add(_ report: BenchmarkReport) {
        sweep.runs.append(report)
        outcomes.append(Outcome(of: report, attaining: attainment))
    }
}
