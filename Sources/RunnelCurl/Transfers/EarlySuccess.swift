import Glibc
import RunnelCore
import RunnelEngine

/// A 2xx that has come before the server had the whole body. It counts only if the server goes on to take the rest.
///
/// libcurl is done once the kernel has the last byte, so this keeps the socket to see that byte acknowledged.
struct EarlySuccess: Sendable {
    private static let pollInterval: Duration = .milliseconds(5)

    private let exchange: Exchange
    private let status: HTTPStatus
    /// `nil` unless the connection carries this exchange alone.
    private let socket: File?

    init(_ head: ResponseHead, of exchange: Exchange, socket: Int32?) {
        self.exchange = exchange
        status = head.status
        self.socket = socket.flatMap { try? File(borrowing: $0, name: "").duplicate(as: "a socket") }
    }

    private var queue: SendQueue? { socket.flatMap { SendQueue(of: $0.descriptor) } }

    /// The error for a connection that has ended after libcurl had written `sentCount` bytes of the body.
    func failure(afterSending sentCount: Int64) -> HTTPError {
        let request = exchange.request
        return .bodyNotTaken(
            by: request.target.peer, answering: status, taken: max(0, sentCount - (queue?.count ?? 0)),
            of: request.body?.length)
    }

    /// Ends the exchange once the kernel has delivered the last of `sentCount` bytes, or never will.
    func finishWhenDelivered(_ sentCount: Int64) async {
        var waiting = Int64.max
        while let queue, queue.count > 0, !exchange.hasEnded {
            guard !queue.isDead else { return exchange.finish(with: .failure(failure(afterSending: sentCount))) }
            if queue.count < waiting { exchange.noteActivity() }
            waiting = queue.count
            try? await Task.sleep(for: Self.pollInterval)
        }
        exchange.finish(with: .success(()))
    }
}
