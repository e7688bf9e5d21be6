import CCurl
import RunnelCore
import RunnelEngine

/// One exchange as libcurl sees it: an easy handle and its callbacks. After `init`, only the loop uses it.
final class Transfer: @unchecked Sendable {
    enum Direction {
        case receiving, sending

        fileprivate var bit: Int32 { self == .receiving ? CURLPAUSE_RECV : CURLPAUSE_SEND }
    }

    let exchange: Exchange
    /// Set for a bare connection, which carries on after libcurl is done.
    let outbox: Outbox?
    private(set) var easy: EasyHandle?
    private(set) var pool: PrivatePool?
    /// The last socket that was watched for it.
    var socket: Int32?

    private let configuration: CurlTransport.Configuration
    private let mailbox: Mailbox
    private let upload: UploadFeed?
    private let stopwatch: Stopwatch = Stopwatch()
    private weak var loop: EventLoop?
    private var heads: HeadReader
    private var refusal: UnreadRefusal?
    private var pausedBits: Int32 = 0
    private var isDelivering: Bool = false
    private var progress: CurlFailure.Progress = CurlFailure.Progress()

    var request: Request { exchange.request }

    init(_ exchange: Exchange, configuration: CurlTransport.Configuration, mailbox: Mailbox, outbox: Outbox?) throws {
        self.exchange = exchange
        self.outbox = outbox
        self.configuration = configuration
        self.mailbox = mailbox
        heads = HeadReader(for: exchange.request)
        upload = try exchange.request.body.map { try UploadFeed($0, exchange: exchange) }
    }

    func open(on loop: EventLoop, pool: PrivatePool?) throws -> EasyHandle {
        let easy: EasyHandle = try EasyHandle()
        (self.easy, self.pool, self.loop) = (easy, pool, loop)
        try easy.describe(request)
        try easy.connect(for: request, by: configuration, pool: pool)
        if outbox != nil {
            try easy.set(CURLOPT_CONNECT_ONLY, true)
            try easy.set(CURLOPT_HTTPPROXYTUNNEL, true)
        }
        for option in [CURLOPT_PREREQDATA, CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA] {
            try easy.set(option, pointer: Unmanaged.passUnretained(self).toOpaque())
        }
        try easy.check(
            runnel_easy_set_prereq_callback(easy.pointer) { context, _, _, _, _ in
                Transfer.from(context)?.maySend() == true ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT
            })
        try easy.set(CURLOPT_READFUNCTION) { Transfer.from($3)?.fill(.init(start: $0, count: $1 * $2)) ?? 0 }
        try easy.set(CURLOPT_HEADERFUNCTION) { Transfer.from($3)?.receive(line: .init(start: $0, count: $1 * $2)) ?? 0 }
        try easy.set(CURLOPT_WRITEFUNCTION) { Transfer.from($3)?.receive(body: .init(start: $0, count: $1 * $2)) ?? 0 }
        return easy
    }

    /// Unpauses one direction. libcurl may call back before this returns, and so pause it again.
    func resume(_ direction: Direction) -> CURLcode {
        guard let easy, pausedBits & direction.bit != 0 else { return CURLE_OK }
        pausedBits &= ~direction.bit
        return curl_easy_pause(easy.pointer, pausedBits)
    }

    /// Asks for `resume` in a later round. Any thread may call it.
    func resumeLater(_ direction: Direction) { mailbox.post(.resume(self, direction)) }

    func publish() {
        isDelivering = false
        exchange.noteActivity()
        exchange.publish()
    }

    /// libcurl has stopped watching this transfer's own socket, perhaps to close it.
    func willLose(_ socket: Int32) {
        if upload != nil, progress.wasSent, !progress.hasReplyBegun {
            refusal = UnreadRefusal(in: socket, for: request)
        }
    }

    /// Throws unless `code` and what has arrived add up to a whole reply.
    func conclude(with code: CURLcode) throws {
        // The head and body are read before the failure, which still stands since the body may be cut.
        if !progress.hasHead, let refusal {
            exchange.deliver(refusal.head)
            _ = refusal.body.withUnsafeBytes { exchange.deliver($0) }
        }
        guard let easy, code != CURLE_OK || !progress.hasHead else { return }
        throw CurlFailure(result: code, easy: easy, request: request, configuration: configuration, progress: progress)
            .error
    }

    /// Frees the handle, and then hands over the pool that it used.
    func close() -> PrivatePool? {
        upload?.stop()
        outbox?.close()
        easy = nil
        return pool.moveOut()
    }

    // MARK: Callbacks

    private static func from(_ context: UnsafeMutableRawPointer?) -> Transfer? {
        context.map { Unmanaged<Transfer>.fromOpaque($0).takeUnretainedValue() }
    }

    /// A second call means that a kept connection died, and libcurl is about to send again in silence, even a POST.
    private func maySend() -> Bool {
        progress.wantedToResend = progress.wasSent
        guard !progress.wasSent else { return false }
        progress.wasSent = true
        progress.usedKeptConnection = easy?.number(CURLINFO_NUM_CONNECTS) == 0
        return exchange.beginSending()
    }

    private func fill(_ buffer: UnsafeMutableRawBufferPointer) -> Int {
        guard let upload else { return 0 }
        if let count = upload.fill(buffer, whenReady: { self.resumeLater(.sending) }) { return count }
        pausedBits |= CURLPAUSE_SEND
        return CURL_READFUNC_PAUSE
    }

    private func receive(line: UnsafeRawBufferPointer) -> Int {
        progress.hasReplyBegun = true
        noteDelivery()
        do {
            guard var head = try heads.read(line, at: stopwatch.elapsed) else { return line.count }
            let firstByte: Duration? = head.metrics.firstByte
            head.metrics = easy?.connectionMetrics ?? head.metrics
            head.metrics.firstByte = firstByte
            progress.hasHead = true
            exchange.deliver(head)
            if upload != nil, !head.status.isSuccess {
                // libcurl gives up sending after a refusal, but a pause would keep the transfer from ending.
                resumeLater(.sending)
            }
            return line.count
        } catch {
            exchange.abort(with: error)
            return 0
        }
    }

    private func receive(body: UnsafeRawBufferPointer) -> Int {
        guard progress.hasHead else { return 0 }
        noteDelivery()
        if exchange.deliver(body) { return body.count }
        pausedBits |= CURLPAUSE_RECV
        return CURL_WRITEFUNC_PAUSE
    }

    private func noteDelivery() {
        if !isDelivering { loop?.delivering.append(self) }
        isDelivering = true
    }
}
