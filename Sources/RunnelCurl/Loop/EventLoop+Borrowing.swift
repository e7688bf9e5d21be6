import CCurl
import RunnelCore

// Waking a thread costs more than a small exchange with a nearby server. So while the engine has only one exchange, its
// task borrows the loop to send, and to wait a moment for the answer. Otherwise all goes through the mailbox.
extension EventLoop {
    /// Starts a transfer, on this thread if it is small and alone.
    func begin(_ transfer: Transfer) {
        let request: Request = transfer.request
        let isSmall: Bool =
            request.options.purpose == .collected && request.body.map { $0.data?.count ?? .max } ?? 0 <= 64 << 10
        let hasStarted: Bool = borrow(if: { isSmall && transfers.isEmpty }) { lingering in
            handle(.start(transfer))
            endRound()
            linger(on: transfer, by: &lingering)
        }
        if !hasStarted { mailbox.post(.start(transfer)) }
    }

    /// Sends what a bare connection has queued. Only the first of a burst goes from here, so that the rest share writes.
    func flush(_ transfer: Transfer) {
        let message: Mailbox.Message = .resume(transfer, .sending)
        let isAnswering: () -> Bool = { self.transfers.count == 1 && self.tunnel(of: transfer)?.sentLast == false }
        if !borrow(if: isAnswering, { _ in handle(message) }) { mailbox.post(message) }
    }

    /// Waits a moment for a bare connection's next bytes.
    func awaitAnswer(to transfer: Transfer) {
        _ = borrow(if: { transfers.count == 1 && tunnel(of: transfer) != nil }) { linger(on: transfer, by: &$0) }
    }

    private func borrow(if isWanted: () -> Bool, _ work: (inout Lingering) -> Void) -> Bool {
        let isDone: Bool? = turn.withLockIfFree { lingering in
            guard !isRetired, isWanted() else { return false }
            work(&lingering)
            return true
        }
        return isDone == true
    }

    private func linger(on transfer: Transfer, by lingering: inout Lingering) {
        guard transfer.easy != nil, let socket = transfer.socket, poller.wish(for: socket) == CURL_POLL_IN,
            lingering.takeChance()
        else { return }
        // Or the answer would wake the I/O thread too.
        poller.mute(socket)
        defer { poller.unmute(socket) }
        guard Poller.waitToRead(socket, unless: mailbox.bell) else { return lingering.noteMiss() }
        serve(socket, CURL_CSELECT_IN)
        endRound()
    }
}

/// Decides when a task may block its thread for an answer.
struct Lingering {
    /// A task that never suspends would starve the others on its thread.
    private static let longestRun: Int = 64

    private var run: Int = 0
    private var chancesToSkip: Int = 0
    private var penalty: Int = 1

    mutating func takeChance() -> Bool {
        guard chancesToSkip == 0 else {
            chancesToSkip -= 1
            return false
        }
        run += 1
        if run == Self.longestRun { (run, chancesToSkip, penalty) = (0, 1, 1) }
        return true
    }

    /// A server that is far away is waited for less and less often.
    mutating func noteMiss() { (run, chancesToSkip, penalty) = (0, penalty, min(penalty * 2, 256)) }
}
