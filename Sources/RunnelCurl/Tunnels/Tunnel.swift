import CCurl
import Glibc
import RunnelCore
import RunnelEngine

/// A bare connection that libcurl has made: moves bytes both ways, neither waiting for the other.
final class Tunnel: WorkingSetOwner {
    /// What follows a turn at reading.
    enum Next {
        /// Wait for the socket, or for the reader to make room.
        case wait
        /// More may be at hand without the socket showing it, but other connections go first.
        case comeBack
        case end(Result<Void, any Error>)
    }

    static let readSize: Int = 256 << 10
    /// Without TLS, a read that brings less has emptied the socket.
    static let smallRead: Int = 4096
    /// One busy connection must not keep the loop from the others.
    private static let writesPerTurn: Int = 16
    private static let bytesPerTurn: Int = 16 * readSize
    /// What a read counts for at least. TLS gives one record at a time, however small.
    private static let leastReadCost: Int = 16 << 10

    let exchange: Exchange
    private(set) var socket: Int32
    /// The reader's buffer is full.
    var isPaused: Bool = false
    private(set) var hasWrittenSinceRead: Bool = false
    /// It takes the place of the exchange's reader and of the writer.
    var handler: (any ConnectionHandler)?
    /// Set for a bare connection over OpenSSL.
    let tls: TLSSession?

    /// `nil` once the socket is this tunnel's own.
    private var easy: EasyHandle?
    private let writer: TunnelWriter
    /// The writer's receiver, from when the exchange's reader is seen to wait until bytes are next left for that reader.
    private var receiver: (any ByteReceiver)?
    private var activity: ActivityNotes
    private let usesTLS: Bool
    /// Whether libcurl has no layer on the socket. It is then used directly, which spares a search for the connection.
    private let isPlainSocket: Bool
    private let timesArrivals: Bool
    /// A read that has been made ahead of its turn.
    private var earlyRead: (Outcome, UnsafeMutableRawBufferPointer)?
    /// When the bytes of the latest read came.
    private var arrival: timespec?
    /// TLS wants a write that could not finish to be repeated from the same address, which an array's storage keeps.
    private var outgoing: [UInt8] = []
    private var sentCount: Int = 0
    private var hasFailedToSend: Bool = false
    private var registeredInterest: Int32?

    /// Delivers an empty head, which tells the task that the connection is there.
    init?(
        _ easy: EasyHandle, exchange: Exchange, writer: TunnelWriter, usesTLS: Bool, tlsAddress: OpaquePointer?,
        usesProxy: Bool
    ) {
        socket = runnel_easy_get_socket(easy.pointer)
        guard socket >= 0 else { return nil }
        self.easy = easy
        self.exchange = exchange
        self.writer = writer
        activity = ActivityNotes(for: exchange)
        self.usesTLS = usesTLS
        isPlainSocket = !usesTLS && !usesProxy
        tls = tlsAddress.flatMap { [socket] in TLSSession(at: $0, on: socket) }
        // Until it has its handler.
        isPaused = writer.use != .upgrade
        timesArrivals = isPlainSocket && exchange.request.call.timesArrivals
        if timesArrivals { ArrivalTimes.enable(on: socket) }
        var head = ResponseHead()
        head.metrics = easy.connectionMetrics
        _ = exchange.beginSending()
        exchange.deliver(head)
        exchange.wakeReader()
    }

    deinit {
        if easy == nil { close(socket) }
    }

    /// Goes on with a duplicate of the socket, so that libcurl's handle can be freed. Returns `false` if it is still needed.
    func takeOverSocket() -> Bool {
        // Only a private pool closes libcurl's descriptor when the handle goes.
        guard isPlainSocket, easy?.pool != nil else { return false }
        let duplicate = fcntl(socket, F_DUPFD_CLOEXEC, 0)
        guard duplicate >= 0 else { return false }
        guard Descriptors.mayKeep(duplicate) else {
            close(duplicate)
            return false
        }
        socket = duplicate
        easy = nil
        return true
    }

    var hasUnsentBytes: Bool { sentCount < outgoing.count && !hasFailedToSend }

    var workingSet: [AnyObject]? { (handler?.workingSet ?? receiver?.workingSet).map { [self] + $0 } }

    var delivery: Delivery {
        let queue = SendQueue(of: socket)
        return Delivery(
            waitingCount: outgoing.count - sentCount + Int(queue?.count ?? 0),
            isDead: hasFailedToSend || queue?.isDead == true)
    }

    /// What the socket must now be watched for, if that has changed.
    func takeNewInterest() -> Int32? {
        let interest = (isPaused ? 0 : CURL_POLL_IN) | (hasUnsentBytes ? CURL_POLL_OUT : 0)
        defer { registeredInterest = interest }
        return interest == registeredInterest ? nil : interest
    }

    func flushActivity() { activity.flush() }

    /// Makes the first read of the next `receive`, until which `buffer` must last. Returns how much of it is used.
    func readAhead(into buffer: UnsafeMutableRawBufferPointer) -> Int {
        guard timesArrivals, !isPaused else { return 0 }
        let outcome = read(into: buffer)
        earlyRead = (outcome, buffer)
        guard case .moved(let count) = outcome else { return 0 }
        return count
    }

    /// Reads until the socket is empty or the reader's buffer is full.
    func receive(into buffer: UnsafeMutableRawBufferPointer) -> Next {
        var hasNews = false
        defer {
            // A handler's answers to all of these bytes share one write.
            if handler == nil { activity.note() } else { send() }
            if hasNews { exchange.wakeReader() }
        }
        var budget = Self.bytesPerTurn
        while budget > 0 {
            guard !isPaused else { return .wait }
            let (outcome, filled) = earlyRead.moveOut() ?? (read(into: buffer), buffer)
            switch outcome {
            case .wouldBlock:
                return .wait
            case .failed:
                return end(
                    with: HTTPError.connectionLost("The connection to \(exchange.request.target.peer) was lost."))
            case .moved(0):
                return end(with: nil)
            case .moved(let count):
                hasWrittenSinceRead = false
                budget -= max(count, Self.leastReadCost)
                if deliver(UnsafeRawBufferPointer(rebasing: filled[..<count])) { hasNews = true }
                // After a small read, another would only find nothing. But TLS may hold bytes that epoll does not show.
                if count < Self.smallRead, !usesTLS || tls?.holdsBytes == false { return .wait }
            }
        }
        return isPaused ? .wait : .comeBack
    }

    /// Writes until nothing is queued or the socket is full. What is left after a turn waits for the next.
    func send() {
        for _ in 0..<Self.writesPerTurn {
            guard writeOutgoing() else { return }
            // Cleared first, since the handler may ask what is still to go.
            (outgoing, sentCount) = ([], 0)
            outgoing = handler?.takeOutput() ?? writer.takeQueued()
            if outgoing.isEmpty { return }
        }
    }

    /// Returns whether there is news for the exchange's reader.
    private func deliver(_ bytes: UnsafeRawBufferPointer) -> Bool {
        // Only now, since the bytes may have been read ahead.
        let age = arrival.map(ArrivalTimes.age) ?? .zero
        if let handler {
            handler.receive(bytes, age: age)
            return false
        }
        // A reader that is not waiting has earlier bytes to deal with first.
        if receiver == nil, exchange.isReaderWaiting { receiver = writer.receiver }
        let taken = receiver?.take(bytes, age: age) ?? 0
        guard taken < bytes.count else { return false }
        receiver = nil
        isPaused = !exchange.deliver(bytes.part(taken, bytes.count), evenIfFull: true)
        return true
    }

    /// A handler closes its connection itself, since it may have more to send.
    private func end(with error: (any Error)?) -> Next {
        guard let handler else { return .end(error.map(Result.failure) ?? .success(())) }
        isPaused = true
        handler.inputDidEnd(with: error)
        return .wait
    }

    /// Returns whether all of `outgoing` has been written.
    private func writeOutgoing() -> Bool {
        while hasUnsentBytes {
            switch outgoing.withUnsafeBytes({ write(UnsafeRawBufferPointer(rebasing: $0[sentCount...])) }) {
            case .wouldBlock, .moved(0):
                return false
            case .failed:
                // What the peer sent before it went, such as its reason, is still to be read.
                hasFailedToSend = true
                writer.stopWriting()
                return false
            case .moved(let count):
                sentCount += count
                hasWrittenSinceRead = true
                if handler == nil { writer.didWrite(count) }
            }
        }
        return !hasFailedToSend
    }

    // MARK: One call

    private enum Outcome {
        case moved(Int)
        case wouldBlock, failed

        init(systemResult count: Int) {
            guard count < 0 else {
                self = .moved(count)
                return
            }
            self = errno == EAGAIN || errno == EINTR ? .wouldBlock : .failed
        }

        init(_ code: CURLcode, count: Int) {
            switch code {
            case CURLE_OK: self = .moved(count)
            case CURLE_AGAIN: self = .wouldBlock
            default: self = .failed
            }
        }
    }

    private func read(into buffer: UnsafeMutableRawBufferPointer) -> Outcome {
        if timesArrivals {
            return Outcome(systemResult: ArrivalTimes.receive(from: socket, into: buffer, time: &arrival))
        }
        if let tls { return Outcome(systemResult: tls.read(into: buffer)) }
        if isPlainSocket { return Outcome(systemResult: recv(socket, buffer.baseAddress, buffer.count, 0)) }
        var count = 0
        return Outcome(curl_easy_recv(easy?.pointer, buffer.baseAddress, buffer.count, &count), count: count)
    }

    private func write(_ bytes: UnsafeRawBufferPointer) -> Outcome {
        if let tls { return Outcome(systemResult: tls.write(bytes)) }
        if isPlainSocket {
            return Outcome(systemResult: Glibc.send(socket, bytes.baseAddress, bytes.count, Int32(MSG_NOSIGNAL)))
        }
        var count = 0
        return Outcome(curl_easy_send(easy?.pointer, bytes.baseAddress, bytes.count, &count), count: count)
    }
}
