import RunnelCore

/// Hands out the operations of a run, and gathers what comes of them.
final class Recorder: Sendable {
    private struct State {
        var report: BenchmarkReport
        var started: Int = 0
        /// For each worker, since when its operation has been due, and what it has brought so far.
        var open: [(since: Duration, work: BenchmarkReport.Sample, lastEvent: Duration?)?]
        var isStopped: Bool = false
    }

    let stopwatch: Stopwatch

    private let count: Int
    private let rate: Double?
    private let startingLoad: Double = ProcessLimits.processorSeconds
    private let state: Locked<State>

    init(_ benchmark: Benchmark, workers: Int, clock: any Clock<Duration>) {
        (count, rate, stopwatch) = (
            benchmark.count ?? .max, benchmark.rate.flatMap { $0 > 0 ? $0 : nil }, Stopwatch(clock)
        )
        state = Locked(
            State(report: BenchmarkReport(kind: benchmark.kind), open: Array(repeating: nil, count: workers)))
    }

    var report: BenchmarkReport {
        state.withLock { state in
            refresh(&state)
            return state.report
        }
    }

    /// Waits until the worker's next operation is due. Returns `false` when there is none.
    func begin(_ worker: Int) async -> Bool {
        let now: Duration = stopwatch.elapsed
        let due: Duration? = state.withLock { state in
            guard !state.isStopped, !Task.isCancelled, state.started < count else { return nil }
            let due: Duration = rate.map { Duration(clampingSeconds: Double(state.started) / $0) } ?? now
            (state.open[worker], state.started) = ((due, BenchmarkReport.Sample(), nil), state.started + 1)
            return due
        }
        if let due, due > now { try? await stopwatch.sleep(until: due) }
        return due != nil && !Task.isCancelled
    }

    /// Leaves the time so far out of the worker's operation, as for a handshake. A fixed rate leaves out nothing.
    func restartClock(_ worker: Int) {
        if rate == nil { change { $0.open[worker]?.since = $1 } }
    }

    func add(_ worker: Int, bytes: Int = 0, events: Int = 0) {
        change { state, now in
            guard let open = state.open[worker] else { return }
            let work: BenchmarkReport.Sample = BenchmarkReport.Sample(bytes: Int64(bytes), events: events)
            state.report.add(work, at: now)
            state.open[worker] = (open.since, open.work + work, events > 0 ? now : open.lastEvent)
            guard events > 0 else { return }
            if let last = open.lastEvent {
                state.report.gap.record(now - last)
            } else {
                state.report.firstEvent.record(now - open.since)
            }
            // The others of one chunk came at the same moment.
            state.report.gap.record(.zero, repeats: events - 1)
        }
    }

    func end(_ worker: Int, error: (any Error)?) {
        change { state, now in
            guard let open = state.open[worker].moveOut() else { return }
            if let error {
                state.report.add(BenchmarkReport.Sample(bytes: -open.work.bytes, events: -open.work.events), at: now)
                (state.report.errors, state.report.firstError) = (
                    state.report.errors + 1, state.report.firstError ?? error
                )
            } else {
                state.report.add(BenchmarkReport.Sample(completed: 1), at: now)
                state.report.latency.record(now - open.since)
            }
            // The period ends with the last operation, not with the closing of connections.
            guard state.report.completed + state.report.errors == count else { return }
            refresh(&state)
            state.isStopped = true
        }
    }

    func stop() {
        state.withLock { state in
            refresh(&state)
            state.isStopped = true
        }
    }

    private func change(_ body: (inout State, _ now: Duration) -> Void) {
        let now: Duration = stopwatch.elapsed
        state.withLock { if !$0.isStopped { body(&$0, now) } }
    }

    private func refresh(_ state: inout State) {
        guard !state.isStopped else { return }
        let now: Duration = stopwatch.elapsed
        state.report.elapsed = now
        state.report.longestUnfinished =
            state.open.lazy.compactMap { $0.map { (now - $0.since).clamped } }.max() ?? .zero
        state.report.processorLoad = now > .zero ? (ProcessLimits.processorSeconds - startingLoad) / now.inSeconds : 0
    }
}
