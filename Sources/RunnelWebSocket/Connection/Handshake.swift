import RunnelCore
import RunnelDigest

/// What a client offers, and the check of what the server makes of it (RFC 6455, section 4). It does no I/O.
package struct Handshake {
    struct Terms {
        let subprotocol: String?
        let deflate: DeflateParameters?
    }

    package static let keyName: HeaderName = "Sec-WebSocket-Key"
    package static let acceptName: HeaderName = "Sec-WebSocket-Accept"
    package static let extensionsName: HeaderName = "Sec-WebSocket-Extensions"

    private let key: String = Data((0..<16).map { _ in UInt8.random(in: 0...255) }).base64EncodedString()
    private let options: WebSocketOptions

    init(_ options: WebSocketOptions) throws {
        // The name is not shown, since it may hold a key.
        if let index = options.subprotocols.firstIndex(where: { !$0.isToken }) {
            throw HTTPError.invalidRequest(
                "Subprotocol \(index + 1) is not a valid name: it is empty, or holds a space or a separator such as = or /."
            )
        }
        self.options = options
    }

    package static func acceptance(of key: String) throws -> String {
        Data(try Digest.hash(Data((key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11").utf8), by: .sha1))
            .base64EncodedString()
    }

    /// The subprotocols are the caller's, and may carry a key, so they stay with their origin.
    func addHeaders(to headers: inout Headers) {
        headers.setOwn("Upgrade", "websocket")
        headers.setOwn("Connection", "Upgrade")
        headers.setOwn(Self.keyName, key)
        headers.setOwn("Sec-WebSocket-Version", "13")
        if !options.subprotocols.isEmpty { headers[.webSocketProtocol] = options.subprotocols.joined(separator: ", ") }
        if options.compresses { headers.setOwn(Self.extensionsName, "permessage-deflate; client_max_window_bits") }
    }

    func terms(in head: ResponseHead) throws -> Terms {
        func refusal(_ problem: String) -> HTTPError {
            .protocolViolation("The WebSocket handshake from \(head.target.peer) \(problem).")
        }
        let headers = head.headers
        guard headers.list("Upgrade") == ["websocket"], headers.list("Connection").contains("upgrade") else {
            throw refusal("does not upgrade to websocket")
        }
        guard try headers[Self.acceptName] == Self.acceptance(of: key) else {
            throw refusal("has the wrong \(Self.acceptName)")
        }
        let subprotocol = headers[.webSocketProtocol].flatMap { $0.isEmpty ? nil : $0 }
        guard subprotocol.map(options.subprotocols.contains) ?? true else {
            throw refusal("names a subprotocol that was not offered")
        }
        let extensions = headers.list(Self.extensionsName)
        guard let chosen = extensions.first else { return Terms(subprotocol: subprotocol, deflate: nil) }
        guard options.compresses, extensions.count == 1, let deflate = DeflateParameters(chosen) else {
            throw refusal("names an extension, or a parameter, that was not offered")
        }
        return Terms(subprotocol: subprotocol, deflate: deflate)
    }
}
