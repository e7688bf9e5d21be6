import RunnelCore

/// Decides which connection fetches which bytes. It does no I/O.
///
/// A worker has a start but no fixed end: it runs on until it meets bytes that are held, or the start of a worker whose
/// reply has arrived. So a connection that is refused takes nothing away from the one that it was meant to relieve.
package struct RangePlanner: Sendable {
    package struct Assignment: Equatable, Sendable {
        package let id: Int
        package let range: Range<Int64>
    }

    private struct Worker {
        let id: Int
        var start: Int64
        /// The end of what was asked for, or of what the reply holds.
        var reach: Int64
        var position: Int64 = 0
        var isOpen: Bool = false
        let since: Duration
        var received: Int64 = 0
        /// Bytes a second lately; `nil` until it has had time to show.
        var rate: Double?
        var sampled: (time: Duration, received: Int64)

        var order: (Int64, Int) { (start, id) }
    }

    /// How long a connection is watched before its pace counts, and the least wait that is worth a new connection.
    private static let patience: Duration = .milliseconds(500)
    /// How long after a refusal one more connection is tried.
    private static let forgiveness: Duration = .seconds(15)

    private let most: Int
    private let smallestShare: Int64
    private var allowed: Int
    private var refusedAt: Duration = .zero
    private var workers: [Worker] = []
    private var nextID: Int = 0
    /// The best pace that one connection has kept.
    private var bestRate: Double = 0

    package init(connections: Int, smallestShare: Int64) {
        most = max(1, connections)
        allowed = most
        self.smallestShare = max(1, smallestShare)
    }

    package var count: Int { workers.count }

    /// Adds a worker whatever the plan, as the first request needs.
    package mutating func add(_ range: Range<Int64>, now: Duration) -> Assignment {
        workers.append(
            Worker(id: nextID, start: range.lowerBound, reach: range.upperBound, since: now, sampled: (now, 0)))
        nextID += 1
        return Assignment(id: nextID - 1, range: range)
    }

    /// Work for one more connection: bytes that nobody has, or else a part of the range that would end last.
    package mutating func assign(held: ByteRanges, size: Int64, now: Duration) -> Assignment? {
        let free: Int = min(allowed, Int(clamping: max(1, size / smallestShare))) - workers.count
        guard free > 0 else { return nil }
        let plans: [(worker: Worker, rest: Range<Int64>)] = workers.map {
            ($0, rest(of: $0, held: held, countingPending: true))
        }
        if let gap = ByteRanges(held.ranges + plans.map(\.rest)).gaps(in: 0..<size).first { return add(gap, now: now) }

        func wait(_ plan: (worker: Worker, rest: Range<Int64>)) -> Double {
            Double(plan.rest.length) / max(plan.worker.rate ?? bestRate, 1)
        }
        guard let slowest = plans.max(by: { wait($0) < wait($1) }), wait(slowest) > Self.patience.inSeconds else {
            return nil
        }
        if let rate = slowest.worker.rate, rate < bestRate / 4 {
            // Asking less of the next one ends the takeovers where every connection is slow.
            bestRate /= 2
            return add(slowest.rest, now: now)
        }
        let shares: Int64 = min(Int64(free) + 1, slowest.rest.length / max(1, smallestShare / 2))
        guard shares > 1 else { return nil }
        return add(slowest.rest.upperBound - slowest.rest.length / shares..<slowest.rest.upperBound, now: now)
    }

    /// A worker's reply holds `span`. Returns the workers that this leaves with nothing to do.
    package mutating func open(_ id: Int, span: Range<Int64>, held: ByteRanges) -> [Int] {
        guard let index = workers.firstIndex(where: { $0.id == id }) else { return [] }
        let start: Int64 = min(held.firstMissing(from: workers[index].start), span.upperBound)
        (workers[index].start, workers[index].position, workers[index].reach, workers[index].isOpen) = (
            start, span.lowerBound, span.upperBound, true
        )
        return workers.filter {
            $0.id != id && $0.isOpen && $0.position < $0.reach
                && rest(of: $0, held: held, countingPending: false).isEmpty
        }.map(\.id)
    }

    /// The bytes that a worker may still write.
    package func share(of id: Int, held: ByteRanges) -> Range<Int64>? {
        workers.first { $0.id == id }.map { rest(of: $0, held: held, countingPending: false) }
    }

    package mutating func advance(_ id: Int, by count: Int) {
        guard let index = workers.firstIndex(where: { $0.id == id }) else { return }
        workers[index].position += Int64(count)
        workers[index].received += Int64(count)
    }

    package mutating func retire(_ id: Int, now: Duration) {
        guard let index = workers.firstIndex(where: { $0.id == id }) else { return }
        let worker: Worker = workers.remove(at: index)
        if now > worker.since { bestRate = max(bestRate, Double(worker.received) / (now - worker.since).inSeconds) }
    }

    /// The server takes no more connections than are still there.
    package mutating func noteRefusal(now: Duration) {
        (allowed, refusedAt) = (max(1, min(allowed, workers.count)), now)
    }

    /// Takes each worker's pace. Call it a few times a second.
    package mutating func measure(now: Duration) {
        for (index, worker) in workers.enumerated()
        where now - worker.since >= Self.patience && now > worker.sampled.time {
            let latest: Double =
                Double(worker.received - worker.sampled.received) / (now - worker.sampled.time).inSeconds
            workers[index].rate = worker.rate.map { ($0 + latest) / 2 } ?? latest
            workers[index].sampled = (now, worker.received)
            bestRate = max(bestRate, Double(worker.received) / (now - worker.since).inSeconds)
        }
        if allowed < most, now - refusedAt > Self.forgiveness { (allowed, refusedAt) = (allowed + 1, now) }
    }

    private func rest(of worker: Worker, held: ByteRanges, countingPending: Bool) -> Range<Int64> {
        let cursor: Int64 = worker.isOpen ? max(worker.start, worker.position) : held.firstMissing(from: worker.start)
        let neighbour: Int64? = workers.lazy.filter { ($0.isOpen || countingPending) && $0.order > worker.order }.map(
            \.start
        ).min()
        return cursor..<max(cursor, min(worker.reach, neighbour ?? .max, held.firstHeld(from: cursor)))
    }
}
