/// Where an engine leaves the sending side of a connection that has switched protocols.
///
/// It travels in the request's options, so it survives any transport that wraps the engine, and any middleware that
/// rebuilds the response. The receiving side is the response's body.
package final class UpgradeSlot: Sendable {
    private let writer: Locked<(any ByteOutlet)?> = Locked(nil)

    package init() {}

    package func put(_ writer: any ByteOutlet) { self.writer.replace(with: writer) }

    package func take() -> (any ByteOutlet)? { writer.replace(with: nil) }
}

/// The sending side of a bare connection.
package protocol ByteOutlet: Sendable {
    /// Takes what it can from the front of the peer's bytes, without waiting, and returns how many that was.
    typealias Shortcut = @Sendable (UnsafeRawBufferPointer) -> Int

    /// The bytes that wait for the socket.
    var backlog: Int { get }

    /// Queues all of `bytes` or, if the connection has ended, none. It does not wait, so it cannot be cut in two.
    func enqueue(_ bytes: [UInt8]) throws

    /// Waits until the backlog is at most `count`. Throws if the connection ends first.
    func drain(to count: Int) async throws

    /// While the input's reader waits, bytes may go to `shortcut` first, which spares them a copy and a wake-up.
    func offerInput(to shortcut: @escaping Shortcut)

    /// A hint that the peer is about to answer. The engine may wait for that on this thread, for a millisecond at most.
    func awaitAnswer()
}

extension ByteOutlet {
    package func offerInput(to shortcut: @escaping Shortcut) {}
    package func awaitAnswer() {}
}
