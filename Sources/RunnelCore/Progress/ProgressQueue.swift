/// Reports on their way from a transfer to one reader.
package final class ProgressQueue: Sendable {
    private static let limit: Int = 256

    private struct State {
        var reports: [TransferProgress] = []
        var isFinished: Bool = false
    }

    private let state = Condition(State())

    /// Runs `work`, and passes its reports to `callback` on another task. All have been passed when this returns.
    package static func relay<Result>(
        to callback: @escaping @Sendable (TransferProgress) -> Void,
        _ work: (_ report: @escaping @Sendable (TransferProgress) -> Void) async throws -> Result
    ) async throws -> Result {
        let queue = ProgressQueue()
        return try await queue.relay(to: callback) { try await work(queue.post) }
    }

    package init() {}

    /// The same for work that has been given ``post(_:)`` already.
    package func relay<Result>(
        to callback: @escaping @Sendable (TransferProgress) -> Void, _ work: () async throws -> Result
    ) async throws -> Result {
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask {
                while let progress = await self.next() { callback(progress) }
            }
            defer { finish() }
            return try await work()
        }
    }

    @Sendable package func post(_ progress: TransferProgress) {
        state.update { state in
            if progress.phase == .transferring, state.reports.last?.phase == .transferring {
                state.reports.removeLast()
            }
            if state.reports.count == Self.limit { state.reports.removeFirst() }
            state.reports.append(progress)
        }
    }

    func finish() { state.update { $0.isFinished = true } }

    /// Not cancellable: the transfer is, and its end finishes the queue.
    func next() async -> TransferProgress? {
        await state.waitIgnoringCancellation { !$0.reports.isEmpty || $0.isFinished }
        return state.update { $0.reports.isEmpty ? nil : $0.reports.removeFirst() }
    }
}
