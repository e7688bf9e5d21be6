import RunnelCore

/// Where a task waits while its replies are read elsewhere, within the idle and total limits of each.
package final class ReplyTimer {
    /// It carries no bytes.
    private let exchange: Exchange

    /// `afterReading` runs a closure once all that has come by now has been read.
    package init(_ exchange: Exchange, afterReading: @escaping @Sendable (@escaping @Sendable () -> Void) -> Void)
        throws
    {
        var controls = Exchange.Controls(resume: {}, abort: {})
        controls.afterReading = afterReading
        self.exchange = exchange
        _ = exchange.beginSending()
        try exchange.begin(controls: controls)
    }

    deinit { exchange.abort(with: CancellationError()) }

    /// Whether a limit has passed or a wait has been cancelled, after which it is of no more use.
    package var isSpent: Bool { exchange.hasEnded }

    package func restart() { exchange.startNextRequest() }

    package func stop() { exchange.endRequest() }

    package func noteActivity() { exchange.noteActivity() }

    /// Ends the current wait, or else the next.
    package func wake() { exchange.signal() }

    /// Throws if a limit passes, the engine shuts down or the task is cancelled.
    package func wait() async throws { try await exchange.waitForSignal() }
}
