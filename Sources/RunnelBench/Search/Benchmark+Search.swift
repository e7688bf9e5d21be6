import RunnelCore

extension Benchmark {
    /// The longest wait for a server to work off what a trial has left it.
    private static let longestRecovery: Duration = .seconds(300)

    /// Searches for the highest load that meets the goals, as ``LoadSearch`` directs, from ``rate`` or ``connections`` on.
    ///
    /// ```swift
    /// benchmark.latencyGoal = .milliseconds(50)
    /// benchmark.opensConnectionsAsNeeded = true
    /// let capacity = try await benchmark.findCapacity(in: .rate, on: client)
    /// print(capacity.found ?? 0)
    /// ```
    ///
    /// Each trial lasts ``duration``. One at a rate also fails if its latencies keep rising, since its queue then has no
    /// end. As in any run, a rate has only ``connections`` unless ``opensConnectionsAsNeeded`` is set.
    /// Cancelling ends the search with the trials that are whole.
    ///
    /// - Parameters:
    ///   - unit: What is varied.
    ///   - share: How many of a trial's operations must meet the goals. An error misses them.
    ///   - client: What sends the requests.
    ///   - progress: Gets the current trial's report so far, a few times a second.
    ///   - onTrial: Gets the search so far after each trial.
    /// - Returns: The result, and the trials.
    /// - Throws: As ``run(on:progress:)``, or `HTTPError` without a goal.
    public func findCapacity(
        in unit: LoadSearch.Unit, attaining share: Double = 0.99, on client: Client,
        progress: @escaping @Sendable (BenchmarkReport) -> Void = { _ in }, onTrial: (Capacity) -> Void = { _ in }
    ) async throws -> Capacity {
        guard let goals = Goals(of: self), trace == nil else {
            throw HTTPError.invalidRequest("A search needs a goal, and a load of http, chat or ws that is no trace.")
        }
        guard share > 0, share <= 1 else {
            throw HTTPError.invalidRequest("The share that must meet the goals is above 0 and at most 1.")
        }
        var next = try await calibrated(on: client)
        next.count = nil
        guard next.plannedDuration > .zero, next.plannedDuration < .never else {
            throw HTTPError.invalidRequest("The trials of a search need a duration.")
        }
        var capacity = Capacity(next.search(in: unit), goals: goals, attainment: share, kind: kind)
        while let load = capacity.search.nextLoad(after: capacity.trials) {
            if let last = capacity.runs.last, try await !next.waitForRecovery(after: last, on: client) {
                capacity.hasStalled = true
                break
            }
            next.rate = unit == .rate ? load : nil
            if unit == .connections { next.connections = Int(load) }
            let report = try await next.run(on: client, progress: progress)
            guard !Task.isCancelled else { break }
            capacity.add(report)
            onTrial(capacity)
            next.goOn(after: report)
        }
        return capacity
    }

    private func search(in unit: LoadSearch.Unit) -> LoadSearch {
        guard unit == .rate else {
            let most = Double(max(1, min(ProcessLimits.mostConnections, Crew.workerLimit / max(1, streams))))
            return LoadSearch(unit, from: min(Double(max(1, connections)), most), within: 1...most)
        }
        let oneOperation = 1 / plannedDuration.inSeconds
        return LoadSearch(unit, from: normalized.rate ?? 1, within: min(oneOperation, Self.rateLimit)...Self.rateLimit)
    }

    /// A server may still be at work on operations that were given up. One more, in no figure, comes back behind them.
    /// Returns whether it has.
    private mutating func waitForRecovery(after report: BenchmarkReport, on client: Client) async throws -> Bool {
        let left = report.hungCount - report.notStarted
        guard left > 0 else { return true }
        // Twice as long as they should take, if the server has shown any pace.
        let estimate = report.perSecond > 0 ? Duration(clampingSeconds: 2 * Double(left) / report.perSecond) : .zero
        var probe = self
        probe.duration = min(max(estimate, plannedDuration * 10), Self.longestRecovery)
        (probe.count, probe.connections, probe.rate, probe.onOperation) = (1, 1, nil, nil)
        (probe.warmup, probe.grace) = (.zero, .zero)
        (probe.request.options.totalTimeout, probe.request.options.idleTimeout) = (.never, .never)
        // A server that loses a few requests may lose one of these too.
        for _ in 0..<2 where !Task.isCancelled {
            let outcome = try await probe.run(on: client)
            probe.goOn(after: outcome)
            goOn(after: outcome)
            if outcome.hungCount == 0 { return true }
        }
        return Task.isCancelled
    }
}

extension BenchmarkReport {
    fileprivate var hungCount: Int {
        errorsByCause[ErrorCause.unfinished, default: 0] + errorsByCause[ErrorCause.timeout, default: 0]
    }
}
