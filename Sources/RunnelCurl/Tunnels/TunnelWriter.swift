import RunnelCore
import RunnelEngine

/// The side of a bare connection that tasks hold: what they have queued, on its way to the loop.
final class TunnelWriter: ConnectionWriter {
    /// What a connection is for.
    enum Use: Equatable {
        case upgrade
        /// A ``ConnectionHandler`` speaks HTTP on it.
        case bare(offersHTTP2: Bool)
    }

    private struct State {
        var queued: [UInt8] = []
        /// Queued, or taken and not yet written.
        var backlog: Int = 0
        var canWrite: Bool = true
    }

    /// It gets the connection's bytes while the exchange's reader has none to read. Only the loop's thread uses it.
    nonisolated(unsafe) var receiver: (any ByteReceiver)?
    let use: Use

    private let exchange: Exchange
    private let multi: MultiHandle
    private let state: Condition<State> = Condition(State())

    init(for exchange: Exchange, on multi: MultiHandle, use: Use = .upgrade) {
        self.use = use
        self.exchange = exchange
        self.multi = multi
    }

    // MARK: The tasks' side

    var backlog: Int { state.read(\.backlog) }

    func write(_ bytes: [UInt8]) {
        let wasIdle = state.update { state in
            defer { state.backlog += bytes.count }
            guard state.canWrite else { return false }
            if state.queued.isEmpty { state.queued = bytes } else { state.queued += bytes }
            return state.backlog == 0
        }
        // With a backlog, the loop comes back by itself.
        guard wasIdle else { return }
        guard multi.loop.isCurrent else { return multi.post { [exchange] in $0.resume(exchange, .sending) } }
        multi.assumeIsolated { $0.flush(exchange) }
    }

    func hasBacklog(atMost count: Int) -> Bool { state.read { $0.canWrite && $0.backlog <= count } }

    func waitForBacklog(atMost count: Int) async throws {
        try await state.wait { $0.backlog <= count || !$0.canWrite }
        guard state.read({ $0.canWrite || $0.backlog == 0 }) else {
            throw HTTPError.connectionLost("The connection to \(exchange.request.target.peer) was lost while sending.")
        }
    }

    func setIdleTimerPaused(_ isPaused: Bool) { exchange.setIdleTimerPaused(isPaused) }

    func close() { exchange.abort(with: CancellationError()) }

    /// A caller that runs on the loop has chosen speed, so its reader goes there in any case.
    func startReader(lendingTo receiver: (any ByteReceiver & Sendable)?, _ read: @escaping @Sendable () async -> Void)
        -> Task<Void, Never>
    {
        guard receiver != nil || multi.loop.isCurrent else { return Task.detached(operation: read) }
        return Task.detached(executorPreference: multi.taskExecutor) {
            self.receiver = receiver
            await read()
            self.receiver = nil
        }
    }

    // MARK: The loop's side

    func takeQueued() -> [UInt8] {
        state.update { state in
            defer { state.queued = [] }
            return state.queued
        }
    }

    func didWrite(_ count: Int) { state.update { $0.backlog -= count } }

    func stopWriting() {
        state.update { state in
            state.canWrite = false
            state.queued = []
        }
    }
}
