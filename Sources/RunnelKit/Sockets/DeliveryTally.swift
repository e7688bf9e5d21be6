/// What has become of the messages that a session had to send. It does no I/O.
struct DeliveryTally {
    /// What a connection's end says about the input that the server has not confirmed.
    enum Evidence {
        /// The server has answered our close frame, or nothing more is asked than that the input was written.
        case enough
        case none
    }

    /// The input that this connection has taken, and how much of that the server has confirmed.
    private(set) var sent: Int = 0
    var confirmed: Int = 0
    private(set) var hasSentInput: Bool = false
    private(set) var hasSentAnything: Bool = false
    /// Input that an ended connection did not write, or may not have delivered.
    private(set) var unsent: Int = 0
    private(set) var unconfirmed: Int = 0
    /// The opening goes out again on each connection, so only the latest one's matters.
    var unsentOpening: Int = 0
    /// Whether the latest connection's opening still waits for a message.
    var isExpecting: Bool = false

    /// A step that makes its messages counts as one until it has.
    mutating func beginConnection(steps: [SocketStep]) {
        (sent, confirmed, unsentOpening) = (0, 0, steps.count { !$0.isWait })
        isExpecting = steps.contains(where: \.isWait)
    }

    mutating func countOpening() {
        unsentOpening -= 1
        hasSentAnything = true
    }

    mutating func countInput() {
        sent += 1
        (hasSentInput, hasSentAnything) = (true, true)
    }

    /// The `unwritten` messages are the connection's last ones, and input follows the opening.
    mutating func endConnection(unwritten: Int, evidence: Evidence) {
        let input = min(unwritten, sent)
        unsent += input
        unsentOpening += unwritten - input
        if evidence == .none { unconfirmed += max(0, sent - input - confirmed) }
        (sent, confirmed) = (0, 0)
    }
}
