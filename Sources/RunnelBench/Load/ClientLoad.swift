import RunnelCore

/// How much processor time this process and each of its I/O threads had had at one moment.
struct ClientLoad {
    /// From this share of its time on, a thread may be what limits the figures.
    private static let busyShare: Double = 0.85
    /// In a shorter run, starting up takes much of the time.
    private static let shortestSpan: Duration = .milliseconds(500)

    private let time: ContinuousClock.Instant = .now
    private let processSeconds: Double = ProcessLimits.processorSeconds
    private let threadTimes: [Duration]

    init(of engine: Engine) { threadTimes = engine.threadTimes }

    /// Whether one thread, or the process on the cores that `threadCount` can use, has been busy since `start`.
    func isLimiting(since start: ClientLoad, threadCount: Int) -> Bool {
        let span = time - start.time
        let cores = min(threadCount, ProcessInfo.processInfo.activeProcessorCount)
        let shares = zip(threadTimes, start.threadTimes + repeatElement(.zero, count: threadTimes.count)).map {
            ($0 - $1) / span
        }
        let processShare = (processSeconds - start.processSeconds) / span.inSeconds / Double(cores)
        return span > Self.shortestSpan && (shares + [processShare]).contains { $0 >= Self.busyShare }
    }
}
