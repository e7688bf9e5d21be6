import Glibc
import RunnelCore
import RunnelEngine

/// A refusal that is still in the socket when an upload's write fails, because the server has answered and closed.
/// libcurl reports the broken pipe and drops the answer. Without TLS it can be read from outside.
struct UnreadRefusal {
    let head: ResponseHead
    let body: [UInt8]

    /// Only peeks, since libcurl may yet read the bytes itself.
    init?(in socket: Int32, for request: Request) {
        guard request.target.scheme == "http" else { return nil }
        var bytes: [UInt8] = Array(repeating: 0, count: 64 << 10)
        let count = recv(socket, &bytes, bytes.count, Int32(MSG_PEEK | MSG_DONTWAIT))
        let parser = ReplyParser(for: request)
        var body: [UInt8] = []
        var hasHead = false
        bytes.withUnsafeBytes { bytes in
            var input = bytes[..<max(count, 0)]
            while let event = try? parser.next(from: &input) {
                if case .body(let piece) = event { body += piece }
                hasHead = true
            }
        }
        guard hasHead, parser.head.status.code >= 300 else { return nil }
        head = parser.head
        self.body = body
    }
}
