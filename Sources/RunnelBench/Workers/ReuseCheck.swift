/// Learns whether a server keeps a connection after a streamed answer. It does no I/O.
///
/// llama.cpp's server offers to, and closes it a moment later. A POST that is sent in that moment is lost, and may not be sent again.
struct ReuseCheck {
    enum Advice: Equatable {
        case reuse
        case connectAnew
        /// Wait for this long, and then call `noteTrial` with whether the connection was still there.
        case tryAfter(Duration)
    }

    /// How long after an answer a server may take to close.
    private var moment: Duration = .milliseconds(20)
    private var keepsConnections: Bool?
    private var lastSuccess: Duration?

    /// A request that may be sent again needs no check.
    init(isNeeded: Bool) { keepsConnections = isNeeded ? nil : true }

    var allowsReuseAtOnce: Bool { keepsConnections == true }

    func advice(at now: Duration) -> Advice {
        guard !allowsReuseAtOnce, let lastSuccess, now - lastSuccess < moment else { return .reuse }
        return keepsConnections == nil ? .tryAfter(lastSuccess + moment - now) : .connectAnew
    }

    mutating func noteSuccess(at now: Duration) { lastSuccess = now }

    mutating func noteTrial(wasReused: Bool) { keepsConnections = wasReused }

    /// A request has been lost all the same, so the server may be slower to close.
    mutating func noteLoss() {
        moment = min(moment * 2, .milliseconds(160))
        keepsConnections = nil
        lastSuccess = nil
    }
}
