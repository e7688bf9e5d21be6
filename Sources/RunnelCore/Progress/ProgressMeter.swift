/// Turns byte counts into reports: each change of phase, and otherwise ten a second at most.
package struct ProgressMeter {
    private static let interval: Duration = .milliseconds(100)
    /// The seconds over which the rate is smoothed.
    private static let memory: Double = 3

    package var path: String?
    package var total: Int64?
    package var completed: Int64 = 0

    private let stopwatch: Stopwatch
    private let report: @Sendable (TransferProgress) -> Void
    private var phase: TransferProgress.Phase?
    private var sampledAt: Duration = .zero
    private var unsampledBytes: Int64 = 0
    // Both sums fade at the same pace, so their ratio is right from the first sample on.
    private var recentBytes: Double = 0
    private var recentSeconds: Double = 0

    package init(clock: any Clock<Duration>, report: @escaping @Sendable (TransferProgress) -> Void) {
        stopwatch = Stopwatch(clock)
        self.report = report
    }

    /// Notes that `count` bytes moved, and that `completed` are now done.
    package mutating func advance(by count: Int, to completed: Int64) {
        self.completed = completed
        unsampledBytes += Int64(count)
        if phase != .transferring || completed == total || stopwatch.elapsed - sampledAt >= Self.interval {
            enter(.transferring)
        }
    }

    package mutating func enter(_ phase: TransferProgress.Phase, because reason: String? = nil) {
        let now = stopwatch.elapsed
        let seconds = (now - sampledAt).inSeconds
        let kept = Self.memory / (Self.memory + seconds)
        recentBytes = recentBytes * kept + Double(unsampledBytes)
        recentSeconds = recentSeconds * kept + seconds
        self.phase = phase
        sampledAt = now
        unsampledBytes = 0
        let rate = recentSeconds > 0 ? recentBytes / recentSeconds : 0
        var progress = TransferProgress(
            phase: phase, reason: reason, completed: completed, total: total, bytesPerSecond: rate)
        progress.path = path
        report(progress)
    }
}
