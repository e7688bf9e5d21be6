import RunnelCore

/// An HTTP/1.1 server on an ephemeral port of 127.0.0.1 that plays scripted replies and records its requests.
///
/// ```swift
/// let server = try LoopbackServer(.text(status: .serviceUnavailable), .text("ok"))
/// defer { server.stop() }
/// let api = Client(baseURL: server.url, middleware: [.retry()])
/// let reply = try await api.data(for: .get("/"))
/// ```
///
/// Each connection has a thread, on which the closures are called. Releasing the server stops it.
public final class LoopbackServer: Sendable {
    /// The port that it listens on.
    public let port: Int
    /// `http://127.0.0.1:PORT`
    public let url: URL

    private let service: Service

    /// Starts a server that calls `reply` once a request's body has arrived.
    ///
    /// `early` is asked first, at the request's head. If it returns a reply, the body is never read: that makes an
    /// early refusal, or a fault during an upload.
    public convenience init(
        recordedBodyLimit: Int = 16 << 20, recordedRequestLimit: Int = 100_000,
        early: (@Sendable (RecordedRequest) -> Reply?)? = nil, reply: @escaping @Sendable (RecordedRequest) -> Reply
    ) throws {
        try self.init(port: 0, bodyLimit: recordedBodyLimit, requestLimit: recordedRequestLimit) { request in
            early?(request).map(Handling.refuse) ?? .read(take: { _ in }, reply: reply)
        }
    }

    /// Starts a server that asks `handle` at the head of each request. Port 0 is an ephemeral one.
    package init(
        port: Int, bodyLimit: Int, requestLimit: Int, handle: @escaping @Sendable (RecordedRequest) -> Handling
    ) throws {
        let listener = try Socket(port: port)
        try listener.startListening()
        let service = Service(
            listener: listener, bodyLimit: bodyLimit, requestLimit: requestLimit, handle: handle)
        guard let url = URL(string: "http://127.0.0.1:\(listener.port)"), Blocking.startThread({ service.run() }) else {
            throw TestingError(description: "Could not start the loopback server's thread.")
        }
        self.port = listener.port
        self.url = url
        self.service = service
    }

    /// Starts a server that gives these replies in turn, and then the last one again.
    public convenience init(_ replies: Reply...) throws {
        try self.init { replies.dropFirst($0.index).first ?? replies.last ?? .text() }
    }

    deinit { stop() }

    /// The absolute URL of a path.
    public func url(_ path: String) -> String { url.absoluteString + path }

    /// The requests so far, up to the `recordedRequestLimit`. One whose body is still arriving is there too.
    public var requests: [RecordedRequest] { service.log.withLock { $0.requests } }

    /// How many connections there have been.
    public var connectionCount: Int { service.log.withLock { $0.connectionCount } }

    /// How many connections are open now.
    package var openConnectionCount: Int { service.log.withLock { $0.sockets.count } }

    /// The bytes of all bodies that the kernel has taken from the server.
    package var bodyBytesSent: Int { service.log.withLock { $0.bodyBytesSent } }

    /// Closes the port and every connection.
    public func stop() { service.stop() }
}
