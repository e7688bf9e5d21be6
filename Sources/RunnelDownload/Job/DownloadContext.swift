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

    /// Starts counting the attempts of one step. They share the download's deadline, which `source` carries.
    func startCall(for source: Source) -> Call {
        var request = source.request
        return Call(&request, policy: options.retry, clock: clock)
    }

    /// Reports a failure and waits for the next attempt. Throws `error` if `call` allows no more.
    func waitToRetry(after error: any Error, from source: Source, call: inout Call) async throws {
        try await call.waitToRetry(after: error, sending: source.request) { _ in
            enter(.waiting, because: (error as? HTTPError)?.reason)
        }
    }

    /// Runs a step that makes no progress of its own, such as a look at a file's name, until it succeeds.
    func retrying<Result>(_ source: Source, _ step: () async throws -> Result) async throws -> Result {
        var call = startCall(for: source)
        while true {
            do {
                return try await step()
            } catch {
                try await waitToRetry(after: error, from: source, call: &call)
            }
        }
    }
}
