import RunnelCore

/// How far a list of downloads has come.
public struct DownloadListProgress: Sendable {
    /// The number of items that have ended, with or without a file.
    public let endedCount: Int
    /// The number of those that have failed.
    public let failedCount: Int
    /// The number of items; `nil` until the list has been read to its end, unless it is a collection.
    public let totalCount: Int?
    /// The bytes of the files that are whole, and those that the running downloads hold.
    public let completed: Int64
    /// The rate over the last three seconds. It falls to zero during a stall.
    public let bytesPerSecond: Double
    /// The time that the rest would take at this rate, if the files that have not started are of the average size.
    public let timeLeft: Duration?
    /// The latest report of each running download, by its item's place in the list.
    public package(set) var running: [Int: TransferProgress]
}

/// Adds up the reports and the outcomes of a list's downloads.
struct ListMeter {
    private static let rateSpan: Duration = .seconds(3)

    var totalCount: Int?

    private var running: [Int: TransferProgress] = [:]
    private var wholeCount: Int = 0
    private var failedCount: Int = 0
    private var wholeBytes: Int64 = 0
    /// The bytes that have come over the network, as opposed to those that were on disk.
    private var movedBytes: Int64 = 0
    private var samples: [(time: Duration, movedBytes: Int64)] = [(.zero, 0)]

    init(totalCount: Int?) { self.totalCount = totalCount }

    mutating func update(_ progress: TransferProgress, of index: Int) {
        let previous = running.updateValue(progress, forKey: index)
        guard progress.phase == .transferring || previous?.phase == .transferring else { return }
        movedBytes += max(0, progress.completed - (previous?.completed ?? 0))
    }

    mutating func end(_ outcome: DownloadOutcome) {
        let hasReported = running.removeValue(forKey: outcome.index) != nil
        guard case .success(let file) = outcome.result else { return failedCount += 1 }
        wholeCount += 1
        wholeBytes += file.size
        if !hasReported, !file.wasCurrent { movedBytes += file.size }
    }

    mutating func progress(at now: Duration) -> DownloadListProgress {
        while samples.count > 1, now - samples[1].time >= Self.rateSpan { samples.removeFirst() }
        let seconds = (now - samples[0].time).inSeconds
        let rate = seconds > 0 ? Double(movedBytes - samples[0].movedBytes) / seconds : 0
        samples.append((now, movedBytes))
        return DownloadListProgress(
            endedCount: wholeCount + failedCount, failedCount: failedCount, totalCount: totalCount,
            completed: running.values.reduce(wholeBytes) { $0 + $1.completed }, bytesPerSecond: rate,
            timeLeft: rate > 0 ? bytesLeft.map { Duration(clampingSeconds: $0 / rate) } : nil, running: running)
    }

    /// In floating point, since a server may announce any size.
    private var bytesLeft: Double? {
        let sized = running.values.compactMap { report in report.total.map { (Double($0), Double(report.completed)) } }
        let sizedCount = wholeCount + sized.count
        guard let totalCount, sizedCount > 0 else { return nil }
        let averageSize = sized.reduce(Double(wholeBytes)) { $0 + $1.0 } / Double(sizedCount)
        return sized.reduce(0) { $0 + $1.0 - $1.1 } + averageSize * Double(totalCount - failedCount - sizedCount)
    }
}
