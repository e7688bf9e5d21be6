/// Counts the messages that were handed to a WebSocket's connections and never sent.
struct UnsentTally {
    private var lostInput: Int = 0
    /// Those of `--send` go out again on each connection, so only the latest connection's matter.
    private var lostFirstMessages: Int = 0
    private var inputOnThisConnection: Int = 0

    var count: Int { lostInput + lostFirstMessages }

    mutating func beginConnection(refusedFirstMessages: Int) {
        lostFirstMessages = refusedFirstMessages
        inputOnThisConnection = 0
    }

    mutating func countInput() { inputOnThisConnection += 1 }

    /// The unsent messages are the connection's last ones, and input follows `--send`.
    mutating func connectionLeft(unsent: Int) {
        lostInput += min(unsent, inputOnThisConnection)
        lostFirstMessages += max(0, unsent - inputOnThisConnection)
    }
}
