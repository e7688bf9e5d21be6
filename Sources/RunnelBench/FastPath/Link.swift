import RunnelEngine

/// A bare connection, in one version of HTTP. Use it only on its event loop.
protocol Link: AnyObject {
    var isOpen: Bool { get }

    var acceptsRequest: Bool { get }

    /// Queues a request. `body` takes the place of its own.
    func send(_ request: PreparedRequest, body: Payload?, for receiver: any ReplyReceiver)

    /// Sends what has been queued. From within a reply's events that happens anyway, and must not be asked for.
    func flush()

    /// Gives up the reply that `receiver` is waiting for, and tells it nothing more.
    func cancel(for receiver: any ReplyReceiver)

    func close()
}
