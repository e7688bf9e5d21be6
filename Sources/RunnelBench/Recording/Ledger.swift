import RunnelCore

/// The rules by which operations become figures. It takes no lock and reads no clock.
struct Ledger {
    var period = Period()
    var report: BenchmarkReport
    /// The operations that have ended, or that need not be waited for.
    private(set) var settledCount: Int = 0
    private(set) var measuredEndCount: Int = 0
    private(set) var lastMeasuredEnd: Duration = .zero
    /// One for each request of a mix.
    private(set) var byEntry: [NamedFigures]

    private let goals: Goals?
    /// Whether work counts as it comes, and not when its operation ends.
    private let isContinuous: Bool
    private let isUpload: Bool
    private let isEventStream: Bool
    private let hasRate: Bool

    init(for benchmark: Benchmark, blank: BenchmarkReport) {
        report = blank
        byEntry = Array(repeating: NamedFigures(), count: benchmark.kind == .http ? benchmark.mix.count : 0)
        goals = Goals(of: benchmark)
        isContinuous = benchmark.kind.mayOutlastRun
        isUpload = benchmark.kind == .upload
        isEventStream = benchmark.kind == .sse
        hasRate = benchmark.isPaced
    }

    // MARK: While an operation lasts

    mutating func accept(_ status: HTTPStatus, for operation: inout OpenOperation, at now: Duration) {
        operation.status = status
        operation.acceptedAt = now
        if isContinuous, !isUpload { settle(&operation) }
    }

    mutating func add(_ work: Work, to operation: inout OpenOperation, at now: Duration) {
        operation.work += work
        guard isContinuous else { return }
        operation.lastMovement = now
        if isUpload, now > period.end { settle(&operation) }
        let isInPeriod = period.contains(now)
        if isInPeriod {
            report.inPeriod.add(work)
            operation.inRates += work
        }
        if isInPeriod || operation.isMeasured {
            count(work, at: now)
            operation.inTotals += work
            if work.events > 0 { recordEvents(work.events, of: operation, at: now) }
        }
        guard work.events > 0 else { return }
        operation.lastEvent = now
        if now <= period.end { operation.lastEventInPeriod = now }
    }

    /// The operation is being sent again from its start.
    mutating func resend(_ operation: inout OpenOperation, at now: Duration) {
        takeBackWork(of: &operation, at: now)
        operation.work = Work()
        if operation.isMeasured { report.staleConnections += 1 }
    }

    // MARK: Its end

    /// Returns whether the operation is among the completed ones.
    mutating func succeed(_ operation: inout OpenOperation, answer: AnswerTimes?, at now: Duration) -> Bool {
        end(&operation, at: now)
        var work = isContinuous ? Work() : operation.work
        work.completed = 1
        // With a rate, most of an operation's time may be a queue's, which is no work.
        let share = hasRate ? (period.contains(now) ? 1 : 0) : period.share(from: operation.since, to: now)
        report.inPeriod.add(work, share: share)
        if let answer { add(answer, of: operation, share: share, at: now) }
        if goals != nil { judge(operation, answer: answer, share: share, at: now) }
        if isEventStream, now > period.end, operation.isSilent(from: period.start, to: period.end) {
            recordSilence(of: operation, until: period.end, at: now)
        }
        guard operation.isMeasured else { return false }
        count(work, of: operation, latency: now - operation.since, at: now)
        return true
    }

    /// Returns whether the operation is among the errors. `repeats` lets it stand for that many.
    mutating func fail(
        _ operation: inout OpenOperation, with error: any Error, hasContent: Bool, repeats: Int = 1, at now: Duration
    ) -> Bool {
        end(&operation, at: now)
        takeBackWork(of: &operation, at: now)
        let cause = ErrorCause.name(of: error)
        let hasHung = cause == ErrorCause.timeout || cause == ErrorCause.unfinished
        // What has begun in the warm-up still shows a server that hangs, or that breaks off running work, after it.
        let isRunning = isContinuous && (operation.acceptedAt != nil || operation.lastMovement != nil)
        guard operation.isMeasured || now >= period.start && (hasHung || isRunning) else { return false }
        let wait = hasHung ? now - operation.since : nil
        count(Work(errors: repeats), of: operation, latency: wait, repeats: repeats, at: now)
        if let wait, report.kind == .chat, !hasContent { report.chat.timeToFirstToken.record(wait, repeats: repeats) }
        report.errorsByCause[cause, default: 0] += repeats
        report.firstFailure = report.firstFailure ?? (error, now)
        return true
    }

    /// The run has stopped while the operation was open. Returns its error, if that makes it one.
    mutating func abandon(_ operation: OpenOperation, at now: Duration) -> BenchmarkError? {
        guard !operation.isSettled else {
            let end = min(period.end, now)
            if isEventStream, operation.isSilent(from: period.start, to: end) {
                recordSilence(of: operation, until: end, at: now)
            }
            return nil
        }
        // A run that is cancelled early gives no grace, so only what has waited for longer than that is an error.
        guard now >= period.end || now - (operation.lastMovement ?? operation.since) > period.grace else { return nil }
        return BenchmarkError(
            .unfinished, "An operation was still unfinished at the end, after \((now - operation.since).asText).")
    }

    private mutating func settle(_ operation: inout OpenOperation) {
        if !operation.isSettled { settledCount += 1 }
        operation.isSettled = true
    }

    private mutating func end(_ operation: inout OpenOperation, at now: Duration) {
        settle(&operation)
        guard operation.isMeasured else { return }
        measuredEndCount += 1
        lastMeasuredEnd = max(lastMeasuredEnd, now)
    }

    // MARK: Figures

    private mutating func count(_ work: Work, at now: Duration) {
        report.total += work
        report.timeline.add(work, at: now - period.start)
    }

    private mutating func count(
        _ work: Work, of operation: OpenOperation, latency: Duration?, repeats: Int = 1, at now: Duration
    ) {
        report.total += work
        report.timeline.add(work, latency: latency, repeats: repeats, at: now - period.start)
        if let latency { report.latency.record(latency, repeats: repeats) }
        guard !byEntry.isEmpty else { return }
        byEntry[operation.entry].completed += work.completed
        byEntry[operation.entry].errors += work.errors
        if let latency { byEntry[operation.entry].latency.record(latency, repeats: repeats) }
    }

    private mutating func takeBackWork(of operation: inout OpenOperation, at now: Duration) {
        guard isContinuous, now >= period.start else { return }
        count(-operation.inTotals, at: now)
        report.inPeriod.add(-operation.inRates)
        operation.inTotals = Work()
        operation.inRates = Work()
    }

    private mutating func add(_ answer: AnswerTimes, of operation: OpenOperation, share: Double, at now: Duration) {
        report.inPeriod.outputTokens += Double(answer.outputTokens) * share
        if operation.isMeasured { report.chat.add(answer, from: operation.since, to: now) }
    }

    private mutating func judge(_ operation: OpenOperation, answer: AnswerTimes?, share: Double, at now: Duration) {
        // Conversations start together, and their later turns take longer without any queue.
        if hasRate, answer?.isToFirstTurn != false {
            report.trend.add(now - operation.since, dueAt: operation.since, in: period)
        }
        guard goals?.areMet(from: operation.since, to: now, answer: answer) == true else { return }
        report.inPeriod.good += share
        if operation.isMeasured { report.goodCount? += 1 }
    }

    private mutating func recordEvents(_ count: Int, of operation: OpenOperation, at now: Duration) {
        if let last = operation.lastEvent {
            report.gap.record(now - last)
        } else if operation.isMeasured {
            report.firstEvent.record(now - operation.since)
        }
        // The others of one chunk came at the same moment.
        report.gap.record(.zero, repeats: count - 1)
    }

    private mutating func recordSilence(of operation: OpenOperation, until end: Duration, at now: Duration) {
        report.silentStreams += 1
        guard let last = operation.lastEvent else { return report.firstEvent.record(now - operation.since) }
        // A later event has recorded it already.
        if last <= end { report.gap.record(now - last) }
    }
}
