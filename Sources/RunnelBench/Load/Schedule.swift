import RunnelCore

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// Hands out the operations of a run, each with the time at which it is due.
final class Schedule: Sendable {
    struct Slot {
        let number: Int
        /// `nil` without a rate, when it starts at once.
        let due: Duration?
        let isMeasured: Bool
    }

    /// The operations that were due, and never found a free connection. For random arrivals it is an estimate.
    struct Backlog {
        var count: Int = 0
        fileprivate var firstNumber: Int = 0
        fileprivate var firstDue: Duration = .zero
        fileprivate var rate: Double = 1

        subscript(index: Int) -> Slot {
            let due = firstDue + Duration(clampingSeconds: Double(index) / rate)
            return Slot(number: firstNumber + index, due: due, isMeasured: true)
        }
    }

    private struct State {
        var random: SeededRandom
        var issuedCount: Int = 0
        var measuredCount: Int = 0
        /// When the next operation is due, in units of the mean gap.
        var position: Double = 0
        var waitingCount: Int = 0
    }

    /// As it was planned.
    let period: Period
    let rate: Double?
    /// How many workers a rate starts with. Starting thousands at once would make the first operations late.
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
    private let isRandom: Bool
    private let state: Locked<State>

    /// The warm-up starts `now`.
    init(_ benchmark: Benchmark, now: Duration) {
        period = Period(of: benchmark, now: now)
        origin = now
        cutoff = period.end + (benchmark.rate == nil || benchmark.kind.mayOutlastRun ? .zero : period.grace)
        count = benchmark.count ?? .max
        firstNumber = benchmark.firstNumber
        rate = benchmark.rate
        isRandom = benchmark.arrivals == .poisson
        // Enough for 20 ms, in which another can be started.
        firstWorkerCount = rate.map { Int(min($0 / 50, 1000)) + 2 }
        opensConnectionsAsNeeded = benchmark.opensConnectionsAsNeeded
        (shortages, shortage) = AsyncStream.makeStream(bufferingPolicy: .bufferingOldest(firstWorkerCount ?? 0))
        state = Locked(State(random: SeededRandom(seed: benchmark.seed ?? .random(in: 0...Int.max))))
        if rate == nil { shortage.finish() }
    }

    var issuedCount: Int { state.withLock { $0.issuedCount } }

    /// Whether no more operations will start.
    func isExhausted(at now: Duration) -> Bool { state.withLock { !hasMore($0, due: nextDue(&$0, at: now), at: now) } }

    /// The next operation; `nil` when there is none.
    func next(at now: Duration) -> Slot? {
        let slot: Slot? = state.withLock { state in
            let due = nextDue(&state, at: now)
            guard hasMore(state, due: due, at: now) else { return nil }
            let slot = Slot(number: firstNumber + state.issuedCount, due: due, isMeasured: due ?? now >= period.start)
            state.issuedCount += 1
            state.measuredCount += slot.isMeasured ? 1 : 0
            state.position += isRandom ? Self.exponentialGap(using: &state.random) : 1
            state.waitingCount += 1
            return slot
        }
        if slot == nil { shortage.finish() }
        return slot
    }

    func backlog(at now: Duration) -> Backlog {
        state.withLock { state in
            let end = min(now, period.end)
            guard let rate, let due = nextDue(&state, at: now), period.start <= due, due < end else { return Backlog() }
            // Less a little, so that rounding adds none.
            let dueCount = Int(min((end - due).inSeconds * rate - 1e-6, 1e15).rounded(.up))
            return Backlog(
                count: max(0, min(dueCount, count - state.measuredCount)), firstNumber: firstNumber + state.issuedCount,
                firstDue: due, rate: rate)
        }
    }

    /// An operation with a rate has become due, so its worker no longer waits.
    func noteStart() {
        let waitingCount = state.withLock { state in
            state.waitingCount -= 1
            return state.waitingCount
        }
        if !opensConnectionsAsNeeded || waitingCount < firstWorkerCount ?? 0 { askForWorker() }
    }

    func askForWorker() { shortage.yield() }

    private func nextDue(_ state: inout State, at now: Duration) -> Duration? {
        guard let rate else { return nil }
        let due = origin + Duration(clampingSeconds: state.position / rate)
        guard now >= period.start, due < period.start else { return due }
        // What the warm-up has not got to would take up the measured period, and be in no figure.
        state.position = (period.start - origin).inSeconds * rate
        return period.start
    }

    private func hasMore(_ state: State, due: Duration?, at now: Duration) -> Bool {
        state.measuredCount < count && due ?? now < period.end && now < cutoff
    }

    private static func exponentialGap(using random: inout SeededRandom) -> Double {
        -log(1 - Double.random(in: 0..<1, using: &random))
    }
}
