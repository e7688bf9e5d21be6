import RunnelCore
import RunnelWebSocket

extension Reply {
    /// Accepts a WebSocket handshake, and runs `script` on the connection's thread. When that returns, the connection
    /// is closed. `deflate` is the server's answer to an offer of permessage-deflate; `nil` declines it.
    public static func webSocket(
        for request: RecordedRequest, subprotocol: String? = nil, deflate: String? = nil,
        _ script: @escaping @Sendable (WebSocketPeer) throws -> Void
    ) -> Reply {
        guard let key = request.headers[Handshake.keyName], let acceptance = try? Handshake.acceptance(of: key) else {
            return .text("This path is for WebSockets.\n", status: 426)
        }
        var headers: Headers = ["Upgrade": "websocket", "Connection": "Upgrade", Handshake.acceptName: acceptance]
        headers[.webSocketProtocol] = subprotocol
        headers[Handshake.extensionsName] = request.headers.contains(Handshake.extensionsName) ? deflate : nil
        let parameters = headers[Handshake.extensionsName].flatMap(DeflateParameters.init)
        var reply: Reply = .text(status: 101, headers: headers)
        reply.takeOver = { try script(WebSocketPeer($0, unread: $1, deflate: parameters)) }
        return reply
    }
}

/// The server's end of a WebSocket. Its calls block, and throw once the connection has ended.
public final class WebSocketPeer {
    /// The client's close, once it has come.
    public private(set) var closeFrame: CloseFrame?
    /// How many pongs have come.
    package private(set) var pongCount: Int = 0
    /// How many pings have been answered.
    package private(set) var pingCount: Int = 0

    private let socket: Socket
    private var unread: Data
    private var encoder: FrameEncoder
    private var decoder: FrameDecoder
    private var hasSentClose: Bool = false

    fileprivate init(_ socket: Socket, unread: Data, deflate: DeflateParameters?) {
        self.socket = socket
        self.unread = unread
        encoder = FrameEncoder(role: .server, deflate: deflate)
        decoder = FrameDecoder(role: .server, deflate: deflate, maxMessageSize: 64 << 20)
    }

    /// Sends a message.
    public func send(_ message: WebSocketMessage) throws { try put(.message(message)) }

    /// Sends any bytes, such as a broken frame.
    public func send(raw bytes: Data) throws { try socket.write(bytes) }

    /// The next message, answering pings on the way; `nil` at the client's close, which is answered too.
    public func receive() throws -> WebSocketMessage? {
        while closeFrame == nil {
            if let message = try step() { return message }
        }
        return nil
    }

    /// Sends a ping, and waits for a pong. Messages that come first are dropped.
    public func ping() throws {
        let before = pongCount
        try put(.ping(Data()))
        while pongCount == before { _ = try step() }
    }

    /// Sends each message back, until the client's close.
    public func echo() throws {
        while let message = try receive() { try send(message) }
    }

    /// Sends a close, and waits for the client's.
    public func close(_ closeFrame: CloseFrame = CloseFrame()) throws {
        hasSentClose = true
        try put(.close(closeFrame))
        while try receive() != nil {}
    }

    /// Reads up to the client's close, and leaves that unanswered.
    package func skipToClose() throws {
        hasSentClose = true
        while try receive() != nil {}
    }

    /// Neither reads nor writes until `gate` opens, or without one until the client has gone.
    public func stall(until gate: Gate? = nil) throws { try socket.idle { gate?.isOpen ?? false } }

    private func put(_ event: WebSocketEvent) throws { try socket.write(Data(encoder.encode(event))) }

    private func step() throws -> WebSocketMessage? {
        if unread.isEmpty { unread = try socket.read() }
        var used = 0
        let event = try unread.withUnsafeBytes { try decoder.decode($0, offset: &used) }
        unread = unread.dropFirst(used)
        switch event {
        case .message(let message): return message
        case .ping(let payload):
            try put(.pong(payload))
            pingCount += 1
        case .pong: pongCount += 1
        case .close(let theirs):
            closeFrame = theirs
            if !hasSentClose { try put(.close(CloseFrame(code: theirs.code))) }
        case nil: break
        }
        return nil
    }
}
