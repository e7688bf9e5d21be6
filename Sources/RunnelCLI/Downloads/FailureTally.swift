import RunnelKit

/// The failures of a list, kept as a few bytes each until they are named at its end.
final class FailureTally: Sendable {
    private struct Cause: Hashable {
        let exitCode: ExitCode
        let sentence: String
    }

    private struct State {
        /// Each cause once, since most failures of a long list share a few.
        var causes: Set<Cause> = []
        var byIndex: [Int: Cause] = [:]
    }

    private let state: Locked<State> = Locked(State())

    func add(_ error: any Error, at index: Int) {
        let failure = Failure(error)
        let cause = Cause(exitCode: failure.exitCode, sentence: failure.message ?? "")
        state.withLock { $0.byIndex[index] = $0.causes.insert(cause).memberAfterInsert }
    }

    /// Runs `work`, and then names each failed URL, even after an interruption.
    ///
    /// - Throws: What `work` throws, or else a ``Failure`` with the exit code of the first that failed.
    func reporting(for list: DownloadList, to console: Console, as words: String, _ work: () async throws -> Void)
        async throws
    {
        do {
            try await work()
        } catch {
            _ = report(list, to: console, as: words)
            throw error
        }
        if let code = report(list, to: console, as: words) { throw Failure(exitCode: code) }
    }

    private func report(_ list: DownloadList, to console: Console, as words: String) -> ExitCode? {
        let failures = state.current.byIndex
        guard let code = failures.min(by: { $0.key < $1.key })?.value.exitCode else { return nil }
        console.report(Failure(exitCode: code, sentence: "\(failures.count) of \(list.count) \(words):"))
        for (index, item) in list.enumerated() {
            guard let cause = failures[index] else { continue }
            let place = item.place.map { "\($0), " } ?? ""
            console.line("  \(place)\(item.expectedPath) from \(item.request.target): \(cause.sentence)")
        }
        return code
    }
}
