import RunnelCore

/// The side of a bare connection that tasks hold: what they have queued, on its way to the loop.
final class Outbox: ByteOutlet {
    /// What tasks can ask of the loop.
    struct Controls: Sendable {
        let flush: @Sendable () -> Void
        let awaitAnswer: @Sendable () -> Void
    }

    private struct State {
        var queued: [UInt8] = []
        /// Queued, or taken and not yet sent.
        var backlog: Int = 0
        var isClosed: Bool = false
        var controls: Controls?
        var shortcut: Shortcut?
    }

    private let peer: String
    private let state: Condition<State> = Condition(State())

    init(peer: String) { self.peer = peer }

    var backlog: Int { state.read(\.backlog) }
    var shortcut: Shortcut? { state.read(\.shortcut) }

    func enqueue(_ bytes: [UInt8]) throws {
        try state.update { state -> Controls? in
            guard !state.isClosed else { throw lost }
            if state.queued.isEmpty { state.queued = bytes } else { state.queued += bytes }
            state.backlog += bytes.count
            // With a backlog, the loop comes back by itself.
            return state.backlog == bytes.count ? state.controls : nil
        }?.flush()
    }

    func drain(to count: Int) async throws {
        guard backlog > count else { return }
        try await state.wait { $0.backlog <= count || $0.isClosed }
        if state.read({ $0.isClosed && $0.backlog > count }) { throw lost }
    }

    func offerInput(to shortcut: @escaping Shortcut) { state.update { if !$0.isClosed { $0.shortcut = shortcut } } }

    func awaitAnswer() { state.read(\.controls)?.awaitAnswer() }

    func connect(_ controls: Controls) { state.update { $0.controls = controls } }

    func take() -> [UInt8] {
        state.update { state in
            defer { state.queued = [] }
            return state.queued
        }
    }

    func didSend(_ count: Int) { state.update { $0.backlog -= count } }

    func close() { state.update { ($0.isClosed, $0.queued, $0.controls, $0.shortcut) = (true, [], nil, nil) } }

    private var lost: HTTPError { .connectionLost("The connection to \(peer) was lost while sending.") }
}
