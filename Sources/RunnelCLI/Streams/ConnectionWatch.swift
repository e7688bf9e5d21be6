import RunnelKit

/// Follows the connections of a stream or a socket: notes their trouble, and applies `--duration`.
final class ConnectionWatch: Sendable {
    private let context: Context
    /// Whether a connection has ever opened, or else why not.
    private let opening: Locked<Result<Void, any Error>?> = Locked(nil)

    init(_ context: Context) { self.context = context }

    var hasOpened: Bool { if case .success = opening.current { true } else { false } }

    func willConnect() {
        let silence = Failure(
            exitCode: .timeout, sentence: "The stream had not opened by the end of --duration.",
            advice: "Run again without --duration to see why.")
        opening.withLock { $0 = $0 ?? .failure(silence) }
    }

    func didOpen() {
        opening.replace(with: .success(()))
        if context.arguments.text(.appendedOutput) ?? "-" == "-" { context.interrupts.watchReader() }
    }

    /// A stream that ends cleanly and comes back is no trouble.
    func willWait(_ delay: Duration, after error: (any Error)?) {
        guard let error else { return }
        opening.withLock { if case .failure = $0 { $0 = .failure(error) } }
        context.console.note("\(Failure(error).sentence ?? "") Connecting again in \(delay.asText).")
    }

    /// Runs `work`, and cancels it as a success once `--duration` has passed.
    func stoppingAfterDuration(_ work: @escaping @Sendable () async throws -> Void) async throws {
        guard let limit = context.arguments.limit(.duration) else { return try await work() }
        try await withThrowingTaskGroup(of: Bool.self) { group in
            group.addTask {
                try await work()
                return true
            }
            group.addTask {
                try await Task.sleep(for: limit)
                return false
            }
            let isWorkDone = try await group.next() == true
            group.cancelAll()
            guard !isWorkDone else { return }
            do {
                _ = try await group.next()
            } catch is CancellationError {
                // A feed that was never reached was not listened to.
                try opening.current?.get()
            }
        }
    }
}
