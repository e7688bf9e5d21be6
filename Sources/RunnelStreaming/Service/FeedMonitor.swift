import RunnelCore

/// Keeps the status of one run of a feed, for any task to look at. Pass it as ``StreamOptions/monitor``.
public final class FeedMonitor: Sendable {
    private let state: Locked<(status: FeedStatus, hasTried: Bool)> = Locked((FeedStatus(), false))

    /// Makes a monitor.
    public init() {}

    /// The status as it is now.
    public var status: FeedStatus {
        var status = state.withLock { $0.status }
        status.updatedAt = Date()
        return status
    }

    /// Runs `work`, and meanwhile replaces a file with the status as JSON, once a second and at the end.
    ///
    /// - Parameters:
    ///   - path: The file. A reader always finds it whole.
    ///   - clock: Measures the time between writes.
    ///   - isolation: The actor on which `work` runs.
    ///   - work: Reads the feed.
    /// - Throws: What `work` throws, or `FileError` if the first or the last write fails. Any other is only tried again,
    ///   since the file's age shows it.
    public func writingStatus(
        to path: String, clock: any Clock<Duration> = ContinuousClock(), isolation: isolated (any Actor)? = #isolation,
        during work: () async throws -> Void
    ) async throws {
        guard case .file(let target) = try PathTarget(path) else {
            throw FileError(.unwritable, path, because: "a status must be a regular file")
        }
        try write(to: target)
        let writer = Task.detached { [self] in
            let stopwatch = Stopwatch(clock)
            while (try? await stopwatch.sleep(for: .seconds(1))) != nil {
                try? await Blocking.run { try self.write(to: target) }
            }
        }
        var failure: (any Error)?
        do { try await work() } catch { failure = error }
        writer.cancel()
        await writer.value
        note(.closed)
        do { try write(to: target) } catch { failure = failure ?? error }
        if let failure { throw failure }
    }

    func note(_ change: StreamState) {
        state.withLock { state in
            switch change {
            case .connecting:
                if state.hasTried { state.status.reconnects += 1 }
                state.hasTried = true
                state.status.state = .connecting
            case .open: state.status.state = .open
            case .waiting: state.status.state = .waiting
            case .closed: state.status.state = .stopped
            }
        }
    }

    /// `position` is `nil` if it has not changed, and empty if there is none.
    func note(_ tally: FeedTally, position: String?) {
        state.withLock { state in
            if tally.received != state.status.tally.received { state.status.lastMessageAt = Date() }
            state.status.tally = tally
            if let position { state.status.position = position.isEmpty ? nil : position }
        }
    }

    private func write(to path: String) throws {
        let draft = try Draft(replacing: path)
        try draft.file.write(status.jsonLine())
        try draft.commit()
    }
}
