import RunnelCore

/// One message.
public enum WebSocketMessage: Hashable, Sendable {
    /// UTF-8 text.
    case text(String)
    /// Any bytes.
    case binary(Data)

    /// The message's bytes.
    public var data: Data {
        switch self {
        case .text(let text): Data(text.utf8)
        case .binary(let data): data
        }
    }

    package var size: Int {
        switch self {
        case .text(let text): text.utf8.count
        case .binary(let data): data.count
        }
    }

    /// Decodes either kind of message as JSON. A message does not know its client, so pass ``WebSocket/coding``.
    public func decode<Value: Decodable>(as type: Value.Type, coding: JSONCoding) throws -> Value {
        try coding.decode(type, from: data)
    }
}

/// An open connection. Any number of tasks may send at once.
public protocol WebSocket: Sendable {
    /// The subprotocol that the server chose.
    var subprotocol: String? { get }

    /// The JSON coding of the client that opened the connection.
    var coding: JSONCoding { get }

    /// The server's close, once it has come.
    var closeFrame: CloseFrame? { get }

    /// Sends a message, waiting while the peer is slow. If cancelled, the message goes whole or not at all.
    func send(_ message: WebSocketMessage) async throws

    /// The next message; `nil` after a normal close. Any other close throws ``WebSocketError``.
    func receive() async throws -> WebSocketMessage?

    /// Makes the close handshake, within ``WebSocketOptions/closeTimeout``.
    ///
    /// If messages were sent, it throws unless all were written before the server's close, and that close is a normal
    /// one or repeats the code of `closeFrame`. Answers to the server's last messages may cross its close, provided that
    /// you read on to the end. A failure that `send` or `receive` has thrown is not thrown again.
    func close(_ closeFrame: CloseFrame) async throws
}

extension WebSocket {
    /// The messages until the connection ends. Leaving the loop leaves the connection open.
    public var messages: WebSocketMessages {
        WebSocketMessages(socket: self, buffering: self as? any BufferingWebSocket)
    }

    /// Makes the close handshake, with the code 1000.
    public func close() async throws { try await close(CloseFrame()) }

    /// Sends text.
    public func send(_ text: String) async throws { try await send(.text(text)) }

    /// Sends a value as JSON, in a text message.
    public func send(json value: some Encodable, coding: JSONCoding? = nil) async throws {
        try await send(String(utf8: (coding ?? self.coding).encode(value)))
    }
}

/// A connection's messages.
public struct WebSocketMessages: AsyncSequence, AsyncIteratorProtocol, Sendable {
    fileprivate let socket: any WebSocket
    fileprivate let buffering: (any BufferingWebSocket)?

    /// All iterators draw on the same messages.
    public func makeAsyncIterator() -> WebSocketMessages { self }

    /// Decodes each message as JSON, by default with the socket's coding.
    public func decoding<Value: Decodable & Sendable>(_ type: Value.Type, coding: JSONCoding? = nil)
        -> AsyncThrowingMapSequence<WebSocketMessages, Value>
    {
        map { try $0.decode(as: type, coding: coding ?? socket.coding) }
    }

    /// The next message; `nil` after a normal close.
    public func next() async throws -> WebSocketMessage? { try await next(isolation: nil) }

    /// The next message. One that is waiting is taken on the caller's actor, which spares a loop on the main actor two hops.
    public func next(isolation actor: isolated (any Actor)?) async throws -> WebSocketMessage? {
        if !Task.isCancelled, let message = buffering?.takeWaitingMessage() { return message }
        return try await socket.receive()
    }
}

/// The code and reason of a close frame.
public struct CloseFrame: Hashable, Sendable {
    /// The code; `nil` if the frame had none.
    public var code: Int?
    /// The reason, of at most 123 bytes.
    public var reason: String

    /// Makes a close frame.
    public init(code: Int? = 1000, reason: String = "") {
        self.code = code
        self.reason = reason
    }

    /// Whether the code is 1000, 1001 or absent.
    public var isNormal: Bool { code == nil || code == 1000 || code == 1001 }

    /// Whether this may be on the wire (RFC 6455, section 7.4, and IANA's registry).
    var isValid: Bool {
        guard let code else { return reason.isEmpty }
        return reason.utf8.count <= 123 && [1000...1003, 1007...1014, 3000...4999].contains { $0.contains(code) }
    }
}

/// The server closed with a failure code, or a message could not be sent because the connection had been closed.
public struct WebSocketError: RunnelError {
    /// The code and reason, as they were sent.
    public let closeFrame: CloseFrame

    /// A sentence about what else it has cost.
    package var remark: String = ""

    /// Makes an error, as a stand-in for a ``WebSocket`` does.
    public init(_ closeFrame: CloseFrame) { self.closeFrame = closeFrame }

    /// A sentence with the code and the reason.
    public var description: String {
        let code = closeFrame.code.map { " with code \($0)" } ?? ""
        let reason = closeFrame.reason.isEmpty ? "" : ": " + ControlEscaper.escapeLine(closeFrame.reason)
        return "The WebSocket was closed\(code)\(reason).\(remark)"
    }

}
