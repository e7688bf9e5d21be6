/// An engine that can also make a bare connection, with the trust, proxy and limits of any request.
package protocol DuplexTransport: Transport {
    /// Connects to the request's origin, and sends nothing. Releasing `input` closes the connection.
    func connect(for request: Request) async throws -> (input: ResponseBody, outlet: any ByteOutlet, metrics: Metrics)
}

/// The sending side of a bare connection.
package protocol ByteOutlet: Sendable {
    /// The bytes that wait for the socket.
    var backlog: Int { get }

    /// Queues all of `bytes` or, if the connection has ended, none. It does not wait, so it cannot be cut in two.
    func enqueue(_ bytes: [UInt8]) throws

    /// Waits until the backlog is at most `count`. Throws if the connection ends first.
    func drain(to count: Int) async throws
}
