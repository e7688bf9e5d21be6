import RunnelCore

/// What the parts of one download share.
struct DownloadContext: Sendable {
    /// How much of the bytes on disk is fetched again and compared, where nothing else shows that they are the server's.
    static let overlap: Int64 = 64 << 10

    let options: DownloadOptions
    let transport: any Transport
    let clock: any Clock<Duration>
    let meter: Locked<ProgressMeter>

    init(
        options: DownloadOptions, transport: any Transport, clock: any Clock<Duration>,
        report: @escaping @Sendable (TransferProgress) -> Void
    ) {
        self.options = options
        self.transport = transport
        self.clock = clock
        meter = Locked(ProgressMeter(clock: clock, report: report))
    }

    func enter(_ phase: TransferProgress.Phase, because reason: String? = nil) {
        meter.withLock { $0.enter(phase, because: reason) }
    }

    /// Counts a try and waits for it. Throws `error` if the policy gives up.
    func waitToRetry(after error: any Error, from source: Source, schedule: inout RetrySchedule) async throws {
        guard let delay = schedule.delay(after: error, sending: source.request) else { throw error }
        enter(.waiting, because: (error as? HTTPError)?.reason)
        try await source.request.pause(for: delay, on: clock)
    }

    /// Runs a step that makes no progress of its own, such as a look at a file's name, until it succeeds.
    func retrying<Result>(_ source: Source, _ step: () async throws -> Result) async throws -> Result {
        var schedule: RetrySchedule = RetrySchedule(options.retry)
        while true {
            do {
                return try await step()
            } catch {
                try await waitToRetry(after: error, from: source, schedule: &schedule)
            }
        }
    }
}
