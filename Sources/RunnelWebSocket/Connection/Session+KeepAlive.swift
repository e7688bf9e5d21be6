import RunnelCore

extension Session {
    /// Returns when the peer has stayed silent after a ping. Any byte counts as an answer, since a pong may wait behind
    /// a long message, and so does a shrinking backlog, behind which the ping itself may wait.
    func keepAlive() async {
        let stopwatch: Stopwatch = Stopwatch(clock)
        let interval: Duration = max(options.pingInterval, .milliseconds(1))
        var nextPing: Duration = interval
        var awaited: (until: Duration, pulse: Int, backlog: Int)?
        while (try? await stopwatch.sleep(until: min(nextPing, awaited?.until ?? .never))) != nil {
            let now: Duration = stopwatch.elapsed
            let (pulse, isExcused): (Int, Bool) = state.read {
                ($0.pulse, $0.inbox.size >= Self.inboxLimit / 2 || $0.end != nil || $0.isClosing)
            }
            if let last = awaited, isExcused || pulse != last.pulse || outlet.backlog < last.backlog { awaited = nil }
            if let last = awaited, now >= last.until {
                let reason: String = "\(peer) did not answer a ping within \(options.pingTimeout.asText)."
                return end(
                    with: .failure(HTTPError.transport(TransportFailure(.timeout, reason, setting: .pingTimeout))))
            }
            guard now >= nextPing else { continue }
            nextPing = now + interval
            awaited = awaited ?? (now + options.pingTimeout.clamped, pulse, outlet.backlog)
            try? put(.ping(Data()))
        }
    }
}
