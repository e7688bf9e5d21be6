import CCurl
import RunnelCore
import RunnelEngine

/// A bare connection that libcurl has made: moves bytes both ways, neither waiting for the other.
final class Tunnel {
    /// What follows a turn at reading.
    enum Next {
        /// Wait for the socket, or for the reader to make room.
        case wait
        /// More may be at hand without the socket showing it, but other connections go first.
        case comeBack
        case end(Result<Void, any Error>)
    }

    static let readSize: Int = 256 << 10
    private static let smallRead: Int = 4096
    /// One busy connection must not keep the loop from the others.
    private static let readsPerTurn: Int = 16

    let socket: Int32
    /// The reader's buffer is full.
    var isPaused: Bool = false
    private(set) var hasWrittenSinceRead: Bool = false

    private let easy: EasyHandle
    private let exchange: Exchange
    private let writer: TunnelWriter
    private let usesTLS: Bool
    /// TLS wants a write that could not finish to be repeated from the same address, which an array's storage keeps.
    private var outgoing: [UInt8] = []
    private var sentCount: Int = 0
    private var registeredInterest: Int32?

    /// Delivers an empty head, which tells the task that the connection is there.
    init?(_ easy: EasyHandle, exchange: Exchange, writer: TunnelWriter, usesTLS: Bool) {
        socket = runnel_easy_get_socket(easy.pointer)
        guard socket >= 0 else { return nil }
        self.easy = easy
        self.exchange = exchange
        self.writer = writer
        self.usesTLS = usesTLS
        var head = ResponseHead()
        head.metrics = easy.connectionMetrics
        _ = exchange.beginSending()
        exchange.deliver(head)
    }

    /// What the socket must now be watched for, if that has changed.
    func takeNewInterest() -> Int32? {
        let interest = (isPaused ? 0 : CURL_POLL_IN) | (sentCount < outgoing.count ? CURL_POLL_OUT : 0)
        defer { registeredInterest = interest }
        return interest == registeredInterest ? nil : interest
    }

    /// Reads until the socket is empty or the reader's buffer is full.
    func receive(into buffer: UnsafeMutableRawBufferPointer) -> Next {
        defer {
            exchange.noteActivity()
            exchange.wakeReader()
        }
        for _ in 0..<Self.readsPerTurn {
            guard !isPaused else { return .wait }
            var count = 0
            let code = curl_easy_recv(easy.pointer, buffer.baseAddress, buffer.count, &count)
            if code == CURLE_AGAIN { return .wait }
            guard code == CURLE_OK else {
                return .end(
                    .failure(HTTPError.connectionLost("The connection to \(exchange.request.target.peer) was lost.")))
            }
            guard count > 0 else { return .end(.success(())) }
            hasWrittenSinceRead = false
            isPaused = !exchange.deliver(UnsafeRawBufferPointer(rebasing: buffer[..<count]), evenIfFull: true)
            // After a small read, another would only find nothing. But TLS may hold bytes that epoll does not show.
            if count < Self.smallRead, !usesTLS { return .wait }
        }
        return isPaused ? .wait : .comeBack
    }

    /// Writes until nothing is queued or the socket is full.
    func send() {
        while true {
            if sentCount == outgoing.count { startSending(writer.takeQueued()) }
            guard !outgoing.isEmpty else { return }
            var count = 0
            let code = outgoing.withUnsafeBytes {
                curl_easy_send(easy.pointer, $0.baseAddress?.advanced(by: sentCount), $0.count - sentCount, &count)
            }
            if code == CURLE_AGAIN || (code == CURLE_OK && count == 0) { return }
            guard code == CURLE_OK else {
                // What the peer sent before it went, such as its reason, is still to be read.
                startSending([])
                return writer.stopWriting()
            }
            sentCount += count
            hasWrittenSinceRead = true
            writer.didWrite(count)
        }
    }

    private func startSending(_ bytes: [UInt8]) {
        outgoing = bytes
        sentCount = 0
    }
}
