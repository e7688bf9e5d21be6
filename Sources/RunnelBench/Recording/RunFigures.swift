import RunnelCore

/// The figures of a run while it lasts, in one part for each thread.
final class RunFigures: Sendable {
    /// A greater backlog is recorded by samples, so that an absurd rate cannot hold the report up.
    private static let backlogSampleLimit: Int = 100_000

    private let workload: Workload
    private let recorders: [Recorder]
    private let blank: BenchmarkReport

    init(_ workload: Workload, settings: BenchmarkReport.Settings, audience: Audience? = nil) {
        var blank = BenchmarkReport(kind: workload.kind, settings: settings)
        if Goals(of: workload.benchmark) != nil { blank.goodCount = 0 }
        if workload.kind == .chat, workload.benchmark.chat.fixesAnswerLengths { blank.chat.shortAnswers = 0 }
        blank.runID = String(UInt64.random(in: 0...(.max)), radix: 36)
        self.blank = blank
        self.workload = workload
        recorders = (0..<settings.threads).map { _ in Recorder(workload, blank: blank, audience: audience) }
    }

    var period: Period { recorders[0].state.withLock { $0.ledger.period } }

    var settledCount: Int { read(\.settledCount).reduce(0, +) }

    var completedCount: Int { read(\.report.completed).reduce(0, +) }

    func tally(onThread thread: Int) -> Tally { recorders[thread].addWorker() }

    func begin(_ period: Period) {
        for recorder in recorders { recorder.state.withLock { $0.ledger.period = period } }
    }

    /// Ends the period with the last of its operations, if all that the count allows have ended.
    func endPeriodIfCountIsReached() {
        guard let count = workload.benchmark.count, read(\.measuredEndCount).reduce(0, +) >= count else { return }
        var period = period
        period.end = min(period.end, max(period.start, read(\.lastMeasuredEnd).max() ?? .zero))
        begin(period)
    }

    /// Counts what never started. Unless it might have outlasted the run anyway, it has hung as much as what is open.
    func add(_ backlog: Schedule.Backlog, at now: Duration) {
        recorders[0].state.withLock { $0.ledger.report.notStarted += backlog.count }
        guard !workload.kind.mayOutlastRun else { return }
        let tally = tally(onThread: 0)
        // A log has a line for each.
        let step = workload.benchmark.onOperation == nil ? backlog.count / Self.backlogSampleLimit + 1 : 1
        let mayBeCancelled = !Task.isCancelled
        for index in stride(from: 0, to: backlog.count, by: step) {
            if mayBeCancelled, Task.isCancelled { return }
            // Consecutive numbers keep a mix's proportions, which every nth need not.
            let entry = workload.entry(ofOperation: backlog[index / step].number)
            tally.begin(OpenOperation(backlog[index], entry: entry, at: now))
            tally.fail(with: CancellationError(), repeats: min(step, backlog.count - index), at: now)
        }
    }

    /// The report so far. It lacks the names of a mix, which may be many, unless it `isFinal`.
    func report(at now: Duration, isFinal: Bool) -> BenchmarkReport {
        var report = blank
        for part in read(\.report) { report.add(part, offset: .zero) }
        let period = period
        report.startedAt = period.date
        report.elapsed = (min(now, period.end) - period.start).clamped
        report.settings.note(Set(recorders.flatMap { $0.state.withLock { $0.httpVersions } }))
        for entries in isFinal ? read(\.byEntry) : [] {
            report.byName.merge(zip(workload.names, entries)) { $0.adding($1) }
        }
        return report
    }

    private func read<Value>(_ value: (Ledger) -> Value) -> [Value] {
        recorders.map { $0.state.withLock { value($0.ledger) } }
    }
}
