import CCurl
import RunnelCore
import RunnelEngine

/// A bare connection that libcurl has made: moves bytes both ways, neither waiting for the other.
final class Tunnel {
    private static let stepSize: Int = 256 << 10
    /// One busy connection must not keep the loop from the others.
    private static let stepsInTurn: Int = 8

    let transfer: Transfer
    let socket: Int32
    /// The reader's buffer is full.
    var isPaused: Bool = false

    /// TLS wants a write that could not finish to be repeated from the same address, which an array's storage keeps.
    private var sending: [UInt8] = []
    private var sent: Int = 0
    /// Whether nothing has come since the last bytes went out.
    private(set) var sentLast: Bool = false

    /// Returns `nil` unless the transfer was for a bare connection.
    init?(_ transfer: Transfer) {
        guard transfer.outbox != nil, let easy = transfer.easy, case let socket = runnel_easy_get_socket(easy.pointer),
            socket >= 0
        else { return nil }
        (self.transfer, self.socket) = (transfer, socket)
        var head: ResponseHead = ResponseHead()
        head.metrics = easy.connectionMetrics
        _ = transfer.exchange.beginSending()
        transfer.exchange.deliver(head)
    }

    /// Does what the socket allows. Returns how the connection ended, if it did.
    func pump(_ readiness: Int32) -> Result<Void, any Error>? {
        guard let easy = transfer.easy else { return nil }
        send(by: easy)
        return readiness & CURL_CSELECT_IN != 0 ? receive(by: easy) : nil
    }

    /// What to wait for now.
    var wish: Int32 { (isPaused ? 0 : CURL_POLL_IN) | (sent < sending.count ? CURL_POLL_OUT : 0) }

    /// Reads until libcurl says to wait, since TLS may hold bytes that the socket no longer shows.
    private func receive(by easy: EasyHandle) -> Result<Void, any Error>? {
        let exchange: Exchange = transfer.exchange
        defer {
            exchange.noteActivity()
            exchange.publish()
        }
        return withUnsafeTemporaryAllocation(byteCount: Self.stepSize, alignment: 16) { buffer in
            var steps: Int = 0
            while !isPaused {
                steps += 1
                guard steps <= Self.stepsInTurn else {
                    transfer.resumeLater(.receiving)
                    break
                }
                var count: Int = 0
                let code: CURLcode = curl_easy_recv(easy.pointer, buffer.baseAddress, buffer.count, &count)
                if code == CURLE_AGAIN { break }
                guard code == CURLE_OK else {
                    return .failure(
                        HTTPError.connectionLost("The connection to \(exchange.request.target.peer) was lost."))
                }
                guard count > 0 else { return .success(()) }
                pass(UnsafeRawBufferPointer(rebasing: buffer[..<count]))
            }
            return nil
        }
    }

    private func pass(_ bytes: UnsafeRawBufferPointer) {
        sentLast = false
        let taken: Int = transfer.exchange.isReaderIdle ? transfer.outbox?.shortcut?(bytes) ?? 0 : 0
        guard taken < bytes.count else { return }
        isPaused = !transfer.exchange.deliver(UnsafeRawBufferPointer(rebasing: bytes[taken...]), evenIfFull: true)
    }

    private func send(by easy: EasyHandle) {
        guard let outbox = transfer.outbox else { return }
        while true {
            if sent == sending.count { (sending, sent) = (outbox.take(), 0) }
            guard !sending.isEmpty else { return }
            var count: Int = 0
            let code: CURLcode = sending.withUnsafeBytes {
                curl_easy_send(easy.pointer, $0.baseAddress?.advanced(by: sent), $0.count - sent, &count)
            }
            if code == CURLE_AGAIN { return }
            guard code == CURLE_OK else {
                // What the peer sent before it went, such as its reason, is still to be read.
                (sending, sent) = ([], 0)
                return outbox.close()
            }
            (sent, sentLast) = (sent + count, true)
            outbox.didSend(count)
        }
    }
}
