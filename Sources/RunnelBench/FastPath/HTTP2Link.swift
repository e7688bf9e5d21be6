import RunnelCore
import RunnelEngine

/// An HTTP/2 connection. After a GOAWAY it closes itself, once its last stream has ended.
final class HTTP2Link: Link, ConnectionHandler {
    private(set) var isOpen: Bool = true
    let session: HTTP2Session

    private let connection: any BareConnection
    private let peer: String
    /// Called when the server has set or changed its limit on streams, and when the connection has closed.
    private var onChange: ((HTTP2Link) -> Void)?

    init(
        _ connection: any BareConnection, for request: Request, stopwatch: Stopwatch,
        onChange: @escaping (HTTP2Link) -> Void
    ) throws {
        session = try HTTP2Session(for: request, stopwatch: stopwatch)
        peer = request.target.peer
        self.connection = connection
        self.onChange = onChange
        connection.start(with: self)
    }

    var acceptsRequest: Bool { isOpen && session.acceptsRequest }

    func send(_ request: PreparedRequest, body: Payload?, for receiver: any ReplyReceiver) {
        guard acceptsRequest else {
            return receiver.replyDidFail(with: session.failure ?? HTTPError.refusedStream(by: peer))
        }
        session.send(request.http2Fields, payload: body ?? request.body, for: receiver)
    }

    func flush() { connection.flush() }

    func cancel(for receiver: any ReplyReceiver) { session.cancel(for: receiver) }

    func close() {
        isOpen = false
        connection.close()
        onChange.moveOut()?(self)
    }

    // MARK: The connection's events

    func takeOutput() -> [UInt8] {
        guard isOpen else { return [] }
        defer { if session.isFinished { close() } }
        return session.takeOutput()
    }

    func receive(_ bytes: UnsafeRawBufferPointer, age: Duration) {
        guard isOpen else { return }
        let limit = session.streamLimit
        session.receive(bytes, age: age)
        if session.streamLimit != limit { onChange?(self) }
        if session.isFinished { close() }
    }

    func inputDidEnd(with error: (any Error)?) {
        session.end(with: error ?? HTTPError.connectionLost("The connection to \(peer) was lost before a whole reply."))
        close()
    }
}
