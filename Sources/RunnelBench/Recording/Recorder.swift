import RunnelCore

/// The ledger of the workers on one thread, so that threads seldom share a lock.
final class Recorder: Sendable {
    struct State {
        var ledger: Ledger
        /// Each worker's operation, if it has one.
        fileprivate var open: [OpenOperation?] = []
        var httpVersions: Set<String> = []
    }

    let state: Locked<State>
    private let workload: Workload
    private let audience: Audience?

    /// `audience` is told what has become of each message.
    init(_ workload: Workload, blank: BenchmarkReport, audience: Audience?) {
        self.workload = workload
        self.audience = audience
        state = Locked(State(ledger: Ledger(for: workload.benchmark, blank: blank)))
    }

    func addWorker() -> Tally {
        state.withLock { state in
            state.open.append(nil)
            return Tally(state: self.state, worker: state.open.count - 1, workload: workload, audience: audience)
        }
    }
}

/// One worker's side of a recorder. Times are those of the run's stopwatch.
final class Tally: Sendable {
    private let state: Locked<Recorder.State>
    private let worker: Int
    private let workload: Workload
    private let audience: Audience?
    private let log: (@Sendable (Benchmark.Operation) -> Void)?
    private let needsHeads: Bool

    fileprivate init(state: Locked<Recorder.State>, worker: Int, workload: Workload, audience: Audience?) {
        self.audience = audience
        self.state = state
        self.worker = worker
        self.workload = workload
        log = workload.benchmark.onOperation
        needsHeads = log != nil || workload.kind.mayOutlastRun
    }

    /// `setUpTime` is `nil` for a connection that has been used before.
    func noteConnection(isHTTP2: Bool, setUpTime: Duration?) {
        state.withLock { state in
            state.httpVersions.insert(isHTTP2 ? "HTTP/2" : "HTTP/1.1")
            if let setUpTime { state.ledger.report.connectTime.record(setUpTime) }
        }
    }

    func noteExtraMessages(_ count: Int) { state.withLock { $0.ledger.report.extraMessages += count } }

    func begin(_ operation: OpenOperation) { state.withLock { $0.open[worker] = operation } }

    /// Leaves the time so far out of the operation.
    func restartClock(at now: Duration) { change { $1.since = now } }

    /// The reply has begun, and is no refusal.
    func accept(_ status: HTTPStatus, at now: Duration) {
        if needsHeads { change { $0.accept(status, for: &$1, at: now) } }
    }

    func add(_ work: Work, at now: Duration) { change { $0.add(work, to: &$1, at: now) } }

    func noteResend(at now: Duration) { change { $0.resend(&$1, at: now) } }

    func noteUnmatchedReply() { change { if $1.isMeasured { $0.report.unmatchedReplies += 1 } } }

    func succeed(answer: AnswerTimes? = nil, at now: Duration) {
        end(answer: answer, at: now) { ($0.succeed(&$1, answer: answer, at: now), nil) }
    }

    /// A `CancellationError` says that the run has stopped. `repeats` lets the operation stand for that many.
    func fail(with thrown: any Error, answer: AnswerTimes? = nil, repeats: Int = 1, at now: Duration) {
        end(answer: answer, at: now) { ledger, operation in
            var error = thrown
            if thrown is CancellationError {
                guard let unfinished = ledger.abandon(operation, at: now) else { return (false, nil) }
                error = unfinished
            }
            if case .server(let failure) = error as? HTTPError { operation.status = failure.status }
            return (
                ledger.fail(&operation, with: error, hasContent: answer?.first != nil, repeats: repeats, at: now), error
            )
        }
    }

    @inline(__always)
    private func change(_ body: (inout Ledger, inout OpenOperation) -> Void) {
        state.withLock { state in
            guard var operation = state.open[worker] else { return }
            body(&state.ledger, &operation)
            state.open[worker] = operation
        }
    }

    @inline(__always)
    private func end(
        answer: AnswerTimes?, at now: Duration,
        _ body: (inout Ledger, inout OpenOperation) -> (isCounted: Bool, error: (any Error)?)
    ) {
        let entry: Benchmark.Operation? = state.withLock { state in
            guard var operation = state.open[worker].moveOut() else { return nil }
            let (isCounted, error) = body(&state.ledger, &operation)
            // Under the lock, so that no message is seen to be published before its early arrivals count.
            audience?.noteReply(
                to: Mark(number: operation.number, due: operation.since), isSuccess: isCounted && error == nil)
            guard isCounted, log != nil else { return nil }
            return describe(operation, error: error, answer: answer, in: state.ledger.period, at: now)
        }
        if let entry { log?(entry) }
    }

    private func describe(
        _ operation: OpenOperation, error: (any Error)?, answer: AnswerTimes?, in period: Period, at now: Duration
    ) -> Benchmark.Operation {
        Benchmark.Operation(
            due: period.date + (operation.since - period.start).inSeconds, latency: (now - operation.since).clamped,
            status: operation.status, errorCause: error.map(ErrorCause.name), bytes: operation.work.bytes,
            name: workload.names[operation.entry],
            timeToFirstToken: answer?.first.map { ($0 - operation.since).clamped }, inputTokens: answer?.usage.input,
            outputTokens: answer?.outputTokens, kind: workload.kind)
    }
}
