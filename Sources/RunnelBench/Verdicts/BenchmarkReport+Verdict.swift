extension BenchmarkReport {
    /// Throws unless the run is a success.
    ///
    /// ```swift
    /// try report.check([Requirement(".latency_ms.p99 < 50 and .error_rate < 0.01")])
    /// ```
    ///
    /// - Parameter requirements: What its JSON must meet. Failed operations are excused only if one of them mentions
    ///   `errors`, `error_rate` or `errors_by_cause`, and a feed's losses only if one mentions `lost`.
    /// - Throws: ``BenchmarkError`` if a requirement is not met, a message was lost or nothing was measured, or else
    ///   ``firstError``. A report that has been read from JSON has no first error, so its errors count only against requirements.
    public func check(_ requirements: [Requirement] = []) throws {
        try Self.check([(self, nil)], against: requirements)
    }

    /// Each run has a name if it is one of several.
    static func check(_ runs: [(report: BenchmarkReport, name: String?)], against requirements: [Requirement]) throws {
        try BenchmarkError.requireNone(
            of: runs.flatMap { report, name in
                report.failures(of: requirements).map { failure in name.map { "With \($0), \(failure)" } ?? failure }
            })
        let reports = runs.map(\.report)
        try checkEvidence(of: reports)
        if !requirements.excuseLosses, let feed = reports.map(\.feed).first(where: { $0.lost > 0 }) {
            throw BenchmarkError(
                .lostMessages,
                "Of \(feed.delivered + feed.lost) deliveries to subscribers, \(feed.lost) did not arrive.")
        }
        if !requirements.excuseErrors, let error = reports.lazy.compactMap(\.firstError).first { throw error }
        if reports.contains(where: { $0.kind == .feed && $0.feed.delivered + $0.feed.lost == 0 }) {
            throw BenchmarkError(
                .nothingMeasured, "No message was published to any subscriber, so there are no results.")
        }
        if reports.contains(where: \.isEmpty) {
            throw BenchmarkError(
                .nothingMeasured, "Nothing completed or failed within the run, so there are no results.")
        }
    }

    /// Throws if a run has measured something else than it was meant to.
    static func checkEvidence(of reports: [BenchmarkReport]) throws {
        if let sized = reports.first(where: { !$0.chat.hasExpectedLengths })?.chat.sized {
            throw BenchmarkError(
                .cannotCalibrate,
                "The server's usage has \(sized.counted) tokens for prompts of \(sized.expected), so it may cut long prompts."
            )
        }
        guard let count = reports.map(\.extraMessages).first(where: { $0 > 0 }) else { return }
        throw BenchmarkError(
            .extraMessages,
            "The server sent more messages than it got, by at least \(count), so the next message need not have been the reply."
        )
    }

    private func failures(of requirements: [Requirement]) -> [String] {
        let failures = requirements.failures(in: json)
        guard errors > 0, firstError == nil, !requirements.isEmpty, !requirements.excuseErrors else { return failures }
        return failures + [BenchmarkError.unexcused("\(errors) of the operations failed")]
    }
}
