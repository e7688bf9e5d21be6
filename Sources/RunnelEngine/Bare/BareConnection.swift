import RunnelCore

/// An engine that makes connections for a caller who speaks HTTP itself. Call it on one of its event loops.
package protocol BareConnector: Sendable {
    /// Why `request` cannot take a bare connection, as a clause; `nil` if it can. Any thread may ask.
    func obstacleToBareConnection(for request: Request) -> String?

    /// Connects to the server of `request`, with its time limits, and sends nothing.
    func openBareConnection(for request: Request) async throws -> any BareConnection

    /// Keeps the time limits of `request` for one reply after another.
    func makeReplyTimer(for request: Request) throws -> ReplyTimer
}

/// A connection with DNS and TLS done. Use it only on its event loop.
package protocol BareConnection: AnyObject {
    var speaksHTTP2: Bool { get }

    var metrics: Metrics { get }

    var delivery: Delivery { get }

    /// Starts reading. The connection keeps `handler` until it is closed.
    func start(with handler: any ConnectionHandler)

    /// Says that the handler has output. Do not call it from within the handler.
    func flush()

    /// Calls `look` on the loop after each `interval`, until it returns `false`.
    func poll(every interval: Duration, _ look: @escaping () -> Bool)

    /// The handler may still be called until the loop's next round.
    func close()
}

/// Speaks a protocol over a ``BareConnection``. It is called on the connection's event loop.
package protocol ConnectionHandler: WorkingSetOwner {
    /// `age` is how long the bytes had waited to be read, if that has been asked for and the connection has no TLS.
    func receive(_ bytes: UnsafeRawBufferPointer, age: Duration)

    /// The next bytes to send, or none. It is asked after each turn at reading, and once the last bytes have been written.
    func takeOutput() -> [UInt8]

    /// Nothing more will come. `error` is `nil` if the server has closed in good order.
    func inputDidEnd(with error: (any Error)?)
}

/// What has become of the bytes that a handler has put out.
package struct Delivery: Sendable {
    /// How many the server has not acknowledged.
    package let waitingCount: Int
    /// Whether no more will go.
    package let isDead: Bool

    package init(waitingCount: Int, isDead: Bool) {
        self.waitingCount = waitingCount
        self.isDead = isDead
    }
}
