import RunnelCore

/// Hands out the operations of a run, each with the time at which it is due.
final class Schedule: Sendable {
    struct Slot {
        let number: Int
        /// `nil` without a pace, when it starts at once.
        let due: Duration?
        let isMeasured: Bool
    }

    /// The operations that were due, and never found a free connection. For random arrivals it is an estimate.
    struct Backlog {
        var count: Int = 0
        fileprivate var firstNumber: Int = 0
        fileprivate var due: (Int) -> Duration = { _ in .zero }

        subscript(index: Int) -> Slot { Slot(number: firstNumber + index, due: due(index), isMeasured: true) }
    }

    private struct State {
        var pace: Pace?
        var issuedCount: Int = 0
        var measuredCount: Int = 0
        var waitingCount: Int = 0
    }

    /// As it was planned.
    let period: Period
    /// How many workers a pace starts with; `nil` without one. Starting thousands at once would make the first
    /// operations late.
    let firstWorkerCount: Int?
    /// An element each time that another worker is wanted. It ends with the last operation.
    let shortages: AsyncStream<Void>

    private let shortage: AsyncStream<Void>.Continuation
    private let opensConnectionsAsNeeded: Bool
    /// When the warm-up starts.
    private let origin: Duration
    /// Nothing starts from then on, however long it has been due.
    private let cutoff: Duration
    private let count: Int
    private let firstNumber: Int
    private let state: Locked<State>

    /// The warm-up starts `now`.
    init(_ benchmark: Benchmark, now: Duration) {
        let pace = Pace(of: benchmark)
        period = Period(of: benchmark, now: now)
        origin = now
        cutoff = period.end + (pace == nil || benchmark.kind.mayOutlastRun ? .zero : period.grace)
        count = benchmark.count ?? .max
        firstNumber = benchmark.firstNumber
        firstWorkerCount = pace?.readyCount
        opensConnectionsAsNeeded = benchmark.opensConnectionsAsNeeded
        (shortages, shortage) = AsyncStream.makeStream(bufferingPolicy: .bufferingOldest(firstWorkerCount ?? 0))
        state = Locked(State(pace: pace))
        if pace == nil { shortage.finish() }
    }

    var isPaced: Bool { firstWorkerCount != nil }

    var issuedCount: Int { state.withLock { $0.issuedCount } }

    /// Whether no more operations will start.
    func isExhausted(at now: Duration) -> Bool { state.withLock { !hasMore($0, due: nextDue(&$0, at: now), at: now) } }

    /// The next operation; `nil` when there is none.
    func next(at now: Duration) -> Slot? {
        let slot: Slot? = state.withLock { state in
            let due = nextDue(&state, at: now)
            guard hasMore(state, due: due, at: now) else { return nil }
            let slot = Slot(number: nextNumber(state), due: due, isMeasured: due ?? now >= period.start)
            state.issuedCount += 1
            state.measuredCount += slot.isMeasured ? 1 : 0
            state.pace?.advance()
            state.waitingCount += 1
            return slot
        }
        if slot == nil { shortage.finish() }
        return slot
    }

    func backlog(at now: Duration) -> Backlog {
        state.withLock { state in
            _ = nextDue(&state, at: now)
            guard let pace = state.pace, !pace.isInWarmup else { return Backlog() }
            let dueCount = pace.count(before: (min(now, period.end) - origin).inSeconds)
            return Backlog(count: max(0, min(dueCount, count - state.measuredCount)), firstNumber: nextNumber(state)) {
                [origin] in origin + Duration(clampingSeconds: pace.time(ahead: $0))
            }
        }
    }

    /// An operation with a pace has become due, so its worker no longer waits.
    func noteStart() {
        let waitingCount = state.withLock { state in
            state.waitingCount -= 1
            return state.waitingCount
        }
        if !opensConnectionsAsNeeded || waitingCount < firstWorkerCount ?? 0 { askForWorker() }
    }

    func askForWorker() { shortage.yield() }

    private func nextNumber(_ state: State) -> Int { firstNumber + (state.pace?.index ?? state.issuedCount) }

    private func nextDue(_ state: inout State, at now: Duration) -> Duration? {
        // What the warm-up has not got to would take up the measured period, and be in no figure.
        if now >= period.start, state.pace?.isInWarmup == true { state.pace?.skipWarmup() }
        guard let time = state.pace?.time else { return nil }
        guard time.isFinite else { return period.end }
        let due = origin + Duration(clampingSeconds: time)
        // Rounding must not move an operation into the warm-up.
        return state.pace?.isInWarmup == true ? due : max(due, period.start)
    }

    private func hasMore(_ state: State, due: Duration?, at now: Duration) -> Bool {
        state.measuredCount < count && due ?? now < period.end && now < cutoff
    }
}
