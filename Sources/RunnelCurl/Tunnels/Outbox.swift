import RunnelCore

/// What tasks have queued for a bare connection, on its way to the I/O thread.
final class Outbox: ByteOutlet {
    private struct State {
        var queued: [UInt8] = []
        /// Queued, or taken and not yet sent.
        var backlog: Int = 0
        var isClosed: Bool = false
        var bell: (@Sendable () -> Void)?
    }

    private let peer: String
    private let state: Condition<State> = Condition(State())

    init(peer: String) { self.peer = peer }

    var backlog: Int { state.read(\.backlog) }

    func enqueue(_ bytes: [UInt8]) throws {
        try state.update { state -> (@Sendable () -> Void)? in
            guard !state.isClosed else { throw lost }
            if state.queued.isEmpty { state.queued = bytes } else { state.queued += bytes }
            state.backlog += bytes.count
            // With a backlog, the I/O thread comes back by itself.
            return state.backlog == bytes.count ? state.bell : nil
        }?()
    }

    func drain(to count: Int) async throws {
        try await state.wait { $0.backlog <= count || $0.isClosed }
        if state.read({ $0.isClosed && $0.backlog > count }) { throw lost }
    }

    /// `bell` tells the I/O thread that there is something to send.
    func setBell(_ bell: @escaping @Sendable () -> Void) { state.update { $0.bell = bell } }

    func take() -> [UInt8] {
        state.update { state in
            defer { state.queued = [] }
            return state.queued
        }
    }

    func didSend(_ count: Int) { state.update { $0.backlog -= count } }

    func close() { state.update { ($0.isClosed, $0.queued, $0.bell) = (true, [], nil) } }

    private var lost: HTTPError { .connectionLost("The connection to \(peer) was lost while sending.") }
}
