import RunnelCore

extension BenchmarkReport {
    /// With the limit on a stored report's counts, this keeps their sums from overflowing.
    private static let mergeLimit: Int = 4096

    /// Combines the reports of processes that ran at the same time, as on several machines.
    ///
    /// Counts add up, and percentiles are those of all the times together. The period runs from the first start to the last end.
    ///
    /// - Throws: `HTTPError` if the reports are of different kinds, hold one run twice, or overlap for less than half
    ///   of the shortest, or if there are none or more than 4,096.
    public init(merging reports: [BenchmarkReport]) throws {
        let reports = reports.sorted { $0.startedAt < $1.startedAt }
        guard let first = reports.first, reports.count <= Self.mergeLimit else {
            throw HTTPError.invalidRequest("A merge takes from 1 to \(Self.mergeLimit) reports.")
        }
        if let other = reports.first(where: { $0.kind != first.kind }) {
            throw HTTPError.invalidRequest("Reports of \(first.kind.name) and of \(other.kind.name) cannot be merged.")
        }
        let runs = reports.flatMap(\.runs)
        guard Set(runs).count == runs.count else {
            throw HTTPError.invalidRequest("The reports hold the same run twice, which a merge would count twice.")
        }
        try Self.checkOverlap(of: reports)
        self = first
        for report in reports.dropFirst() {
            let offset = Duration(clampingSeconds: report.startedAt.timeIntervalSince(startedAt))
            add(report, offset: offset)
            elapsed = max(elapsed, offset + report.elapsed)
            settings.merge(report.settings)
        }
        mergedRuns = runs
        runID = nil
    }

    /// A report of version 1 has no ID, so its figures tell it apart.
    private var runs: [String] {
        let own = "\(Int64(clampingRounded: startedAt.timeIntervalSince1970 * 1000))-\(completed)-\(errors)-\(bytes)"
        let times = [latency, firstEvent].map { "-\($0.min.inNanoseconds)-\($0.max.inNanoseconds)" }
        return mergedRuns.isEmpty ? [own + times.joined() + "-\(elapsed.inMilliseconds)" + (runID ?? "")] : mergedRuns
    }

    /// Runs that follow each other never made the load that their sum would show.
    private static func checkOverlap(of reports: [BenchmarkReport]) throws {
        let lastStart = reports.map(\.startedAt).max() ?? Date()
        let overlap = reports.map { $0.elapsed.inSeconds - lastStart.timeIntervalSince($0.startedAt) }.min() ?? 0
        let shortest = reports.map(\.elapsed).min() ?? .zero
        guard overlap < shortest.inSeconds / 2 else { return }
        let span = overlap > 0 ? "only \(Duration(clampingSeconds: overlap).asText)" : "no time"
        throw HTTPError.invalidRequest(
            "The runs overlap for \(span), and a merge needs half of the shortest, which took \(shortest.asText). Give them one time to start at."
        )
    }
}

extension BenchmarkReport.Settings {
    fileprivate mutating func merge(_ other: Self) {
        if url != other.url { url = nil }
        if httpVersion != other.httpVersion { httpVersion = nil }
        if chat != other.chat { chat = nil }
        if goals != other.goals { goals = nil }
        if streams != other.streams { streams = nil }
        ordinaryClientReason = ordinaryClientReason ?? other.ordinaryClientReason
        connections = Optional.sum(connections, other.connections)
        rate = Optional.sum(rate, other.rate)
        threads += other.threads
    }
}

extension Int64 {
    /// For a number that is not negative.
    init(clampingRounded number: Double) { self = Int64(exactly: number.rounded()) ?? .max }
}
