/// Where an engine leaves the sending side of a connection that has switched protocols.
///
/// It travels with the request, so it survives any transport that wraps the engine, and any middleware that
/// rebuilds the response. The receiving side is the response's body.
package final class UpgradeSlot: Sendable {
    private let writer: Locked<(any ConnectionWriter)?> = Locked(nil)

    package init() {}

    /// A middleware may have made the handshake twice. The earlier connection is then closed.
    package func put(_ writer: any ConnectionWriter) { self.writer.replace(with: writer)?.close() }

    package func take() -> (any ConnectionWriter)? { writer.replace(with: nil) }
}

/// The sending side of a connection that has switched protocols.
package protocol ConnectionWriter: Sendable {
    /// The bytes that have been queued and not written to the socket. Those that a failure stranded stay counted.
    var backlog: Int { get }

    /// Queues `bytes`. It does not wait, so cancellation cannot cut them in two.
    func write(_ bytes: [UInt8])

    /// Whether `waitForBacklog` would return at once. Asking costs much less than an async call.
    func hasBacklog(atMost count: Int) -> Bool

    /// Waits until the backlog is at most `count`. Throws if the connection can no longer be written to.
    func waitForBacklog(atMost count: Int) async throws

    /// While paused, the peer's silence does not count toward the request's idle limit.
    func setIdleTimerPaused(_ isPaused: Bool)

    /// Closes the connection now, in both directions.
    func close()

    /// Starts the task that reads the connection.
    ///
    /// - Parameters:
    ///   - receiver: Pass it if reading never holds a thread for long. An engine may then run `read` on its I/O thread,
    ///     and while no chunk is left for `read`, lend new bytes to `receiver` in its place.
    ///   - read: Reads the response's body.
    /// - Returns: The task.
    func startReader(lendingTo receiver: (any ByteReceiver & Sendable)?, _ read: @escaping @Sendable () async -> Void)
        -> Task<Void, Never>
}

/// Takes a connection's bytes on the engine's thread, which saves a copy and a task switch.
package protocol ByteReceiver: WorkingSetOwner {
    /// Returns how many of `bytes` it has had room for. The rest go to the task that reads.
    /// `age` is how long they had waited to be read, if the call times arrivals.
    func take(_ bytes: UnsafeRawBufferPointer, age: Duration) -> Int
}
