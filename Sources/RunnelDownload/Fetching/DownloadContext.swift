import RunnelCore

/// What the parts of one download share.
struct DownloadContext: Sendable {
    let options: DownloadOptions
    let clock: any Clock<Duration>
    private let deadOrigins: DeadOrigins?
    /// Where all of the download's calls to the file system are made.
    let queue: DiskQueue = DiskQueue()
    let meter: Locked<ProgressMeter>

    init(for sources: Sources, report: @escaping @Sendable (TransferProgress) -> Void) {
        options = sources.options
        clock = sources.clock
        deadOrigins = sources.entry?.deadOrigins
        meter = Locked(ProgressMeter(clock: clock, report: report))
    }

    // MARK: Progress

    func enter(_ phase: TransferProgress.Phase, because reason: String? = nil) {
        meter.withLock { $0.enter(phase, because: reason) }
    }

    /// Makes the last report.
    func reportFinish(size: Int64) {
        meter.withLock { meter in
            meter.completed = size
            meter.total = size
            meter.enter(.finished, because: nil)
        }
    }

    // MARK: Retries

    /// Starts counting the attempts of one step.
    func startCall() -> Call { Call(policy: options.retry, clock: clock) }

    /// Reports a failure and waits for the next attempt. Throws `error` if `call` allows no more.
    func waitToRetry(after error: any Error, from source: Source, call: inout Call) async throws {
        if let deadOrigins, !source.hasAnswered {
            try deadOrigins.note(
                error, of: source.request, isLast: !call.allowsRetry(after: error, sending: source.request))
        }
        try await call.waitToRetry(after: error, sending: source.request) { _ in
            enter(.waiting, because: (error as? HTTPError)?.reason)
        }
    }

    /// Runs a step that makes no progress of its own, such as a look at a file's name, until it succeeds.
    func retrying<Result>(_ source: Source, _ step: @Sendable () async throws -> Result) async throws -> Result {
        var call = startCall()
        while true {
            do {
                return try await step()
            } catch {
                try await waitToRetry(after: error, from: source, call: &call)
            }
        }
    }

    /// Whether the request may go to a mirror next, which for a POST would repeat it.
    func allowsMirror(after error: any Error, from source: Source) -> Bool {
        if case .transport(let failure) = error as? HTTPError, !failure.mayHaveBeenSent { return true }
        return source.request.isIdempotent || options.retry.repeatsAnyMethod
    }
}
