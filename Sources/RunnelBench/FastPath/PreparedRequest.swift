import RunnelCore
import RunnelEngine

/// A request as it has left the pipeline, in the form of each version of HTTP.
final class PreparedRequest: Sendable {
    /// A larger body is streamed by the engine.
    private static let bodyLimit: Int = 16 << 20
    /// With these, the engine does more than send them.
    private static let engineHeaders: [HeaderName] = [.contentLength, .transferEncoding, "Expect", "Upgrade"]

    let request: Request
    let body: Payload?
    let isHEAD: Bool
    let http2Fields: HTTP2Fields
    /// All that HTTP/1.1 sends of it at once.
    let http1Opening: [UInt8]

    /// Without the blank line that ends it.
    private let http1Head: [UInt8]

    init(_ request: Request, body: Payload?) {
        self.request = request
        self.body = body
        isHEAD = request.method == .head
        http2Fields = HTTP2Fields(request)
        http1Head = request.wireHead.dropLast(2)
        http1Opening = Self.opening(http1Head, with: body)
    }

    /// Reads the body of `request`, unless it is `generated`. Throws an obstacle if the request needs the engine.
    static func body(of request: Request, generated: Payload? = nil) async throws -> Payload? {
        guard request.options.rateLimit == nil else { throw FastPath.Obstacle(reason: "the rate of bytes is limited") }
        if let name = engineHeaders.first(where: request.headers.contains) {
            throw FastPath.Obstacle(reason: "a request has the header \(name)")
        }
        if let generated { return generated }
        guard let body = request.body else {
            // As in the engine, since some servers answer 411 to a POST without a length.
            return [.post, .put, .patch].contains(request.method) ? Payload([]) : nil
        }
        guard body.isReplayable, body.length ?? .max <= bodyLimit else {
            throw FastPath.Obstacle(reason: "a body is a stream, or is larger than \(bodyLimit.asSize)")
        }
        return Payload(Array(try await body.collect(upTo: bodyLimit)))
    }

    /// The same as ``http1Opening``, for another body.
    func http1Opening(with body: Payload) -> [UInt8] { Self.opening(http1Head, with: body) }

    private static func opening(_ head: [UInt8], with body: Payload?) -> [UInt8] {
        guard let body else { return head + "\r\n".utf8 }
        let start = body.length <= HTTP1Link.smallBodyLimit ? body.piece(at: 0, limit: body.length) : []
        return head + "Content-Length: \(body.length)\r\n\r\n".utf8 + start
    }
}
