import CCurl
import RunnelCore
import RunnelEngine

/// One exchange as libcurl sees it: an easy handle and its callbacks. It never leaves its ``MultiHandle``.
final class Transfer {
    enum Direction {
        case receiving, sending

        fileprivate var bit: Int32 { self == .receiving ? CURLPAUSE_RECV : CURLPAUSE_SEND }
    }

    /// The two ends of a TCP connection, which identify it.
    struct SocketPair: Equatable, Sendable {
        let addresses: [String?]
        let ports: [Int32]
    }

    let exchange: Exchange
    private(set) var easy: EasyHandle?
    /// Set once a bare connection has been made, which carries on after libcurl is done.
    private(set) var tunnel: Tunnel?
    /// Where the request went out, if HTTP/2 was offered.
    private(set) var connection: SocketPair?

    /// The latest socket that libcurl has asked to be watched for this transfer.
    var socket: Int32?

    private let upload: UploadFeed?
    /// Set if a bare connection is wanted.
    private let writer: TunnelWriter?
    private let configuration: CurlTransport.Configuration
    private let owner: MultiHandle
    private let deliveries: Deliveries
    private let stopwatch: Stopwatch = Stopwatch()
    private var heads: HeadReader
    private var unreadRefusal: UnreadRefusal?
    private var earlySuccess: EarlySuccess?
    /// How much of the body had left the kernel at the last look.
    private var deliveredCount: Int64 = 0
    private var streamID: Int64?
    /// OpenSSL's session, for a bare connection to take over.
    private var tlsAddress: OpaquePointer?
    private var pausedBits: Int32 = 0
    private var progress: CurlFailure.Progress = CurlFailure.Progress()

    var pool: PrivatePool? { easy?.pool }

    private var request: Request { exchange.request }

    init(
        _ exchange: Exchange, upload: UploadFeed?, writer: TunnelWriter?, configuration: CurlTransport.Configuration,
        owner: MultiHandle, deliveries: Deliveries
    ) {
        self.exchange = exchange
        self.upload = upload
        self.writer = writer
        self.configuration = configuration
        self.owner = owner
        self.deliveries = deliveries
        heads = HeadReader(for: exchange.request)
    }

    func open(pool: PrivatePool?) throws -> EasyHandle {
        let easy = try EasyHandle(pool: pool)
        self.easy = easy
        try easy.describe(request)
        try easy.connect(for: request, by: configuration)
        if writer != nil {
            try easy.set(CURLOPT_CONNECT_ONLY, true)
            try easy.set(CURLOPT_HTTPPROXYTUNNEL, true)
        }
        if case .bare(let offersHTTP2) = writer?.use, request.target.scheme == "https" {
            try TLSSession.prepare(easy, offersHTTP2: offersHTTP2)
        }
        if configuration.offersHTTP2(for: request) { HTTP2Log.prepare(easy) }
        try installCallbacks(in: easy)
        return easy
    }

    /// Takes over the connection that libcurl has made. Returns `nil` unless a bare one was wanted.
    func openTunnel() -> Tunnel? {
        guard let writer, let easy else { return nil }
        let proxy = configuration.proxy(for: request.target)
        let usesTLS = request.target.scheme == "https" || proxy?.usesTLS == true
        tunnel = Tunnel(
            easy, exchange: exchange, writer: writer, usesTLS: usesTLS, tlsAddress: tlsAddress, usesProxy: proxy != nil)
        return tunnel
    }

    /// Unpauses one direction. libcurl may call back before this returns, and so pause it again.
    func resume(_ direction: Direction) -> CURLcode {
        guard let easy, pausedBits & direction.bit != 0 else { return CURLE_OK }
        pausedBits &= ~direction.bit
        return curl_easy_pause(easy.pointer, pausedBits)
    }

    /// Asks for `resume` once the loop has done its other work.
    func resumeLater(_ direction: Direction) { owner.post { [exchange] in $0.resume(exchange, direction) } }

    /// libcurl has stopped watching this transfer's own socket, perhaps to close it.
    func willLose(_ socket: Int32) {
        guard upload != nil, progress.wasSent, !progress.hasReplyBegun else { return }
        unreadRefusal = UnreadRefusal(in: socket, for: request)
    }

    /// The HTTP/2 server has said that it processes no later stream than `lastStreamID` on this transfer's connection.
    func serverGoesAway(after lastStreamID: Int64) {
        if let streamID, streamID > lastStreamID { progress.refusal = .refusedStream }
    }

    /// An upload is not idle while the kernel is delivering what it was given earlier.
    func noteDelivery() {
        guard let upload, let queue = socket.flatMap(SendQueue.init) else { return }
        let delivered = upload.handedCount - queue.count
        if delivered > deliveredCount { exchange.noteActivity(ago: queue.silence) }
        deliveredCount = max(delivered, deliveredCount)
    }

    /// Returns what ends the exchange, now that libcurl has ended the transfer with `code`.
    func conclusion(after code: CURLcode) -> () -> Void {
        let result = Result { try checkReply(after: code) }
        guard let earlySuccess, let upload, let easy else { return { [exchange] in exchange.finish(with: result) } }
        // libcurl may have been given more than it has written.
        let sentCount = min(upload.handedCount, Int64(easy.number(CURLINFO_SIZE_UPLOAD_T)))
        let isSent = upload.isExhausted && sentCount == upload.handedCount
        if isSent, case .success = result { return { Task { await earlySuccess.finishWhenDelivered(sentCount) } } }
        return { [exchange] in
            exchange.finish(with: isSent ? result : .failure(earlySuccess.failure(afterSending: sentCount)))
        }
    }

    /// Throws unless `code` and what has arrived add up to a whole reply.
    private func checkReply(after code: CURLcode) throws {
        // The head and body are read before the failure, which still stands since the body may be cut.
        if !progress.hasHead, let unreadRefusal {
            deliver(unreadRefusal.head)
            _ = unreadRefusal.body.withUnsafeBytes { exchange.deliver($0) }
        } else if code == CURLE_OK, progress.hasHead {
            return
        }
        guard let easy else { return }
        throw CurlFailure(result: code, easy: easy, request: request, configuration: configuration, progress: progress)
            .error
    }

    /// Frees the handle and its pool, which a tunnel with a socket of its own does not need.
    func releaseHandle() { easy = nil }

    /// Frees the handle, and then hands over the pool that it used.
    func close() -> PrivatePool? {
        upload?.stop()
        writer?.stopWriting()
        tunnel = nil
        return easy.moveOut()?.pool
    }

    // MARK: Callbacks

    private func installCallbacks(in easy: EasyHandle) throws {
        let contexts = [
            CURLOPT_RESOLVER_START_DATA, CURLOPT_SOCKOPTDATA, CURLOPT_PREREQDATA, CURLOPT_DEBUGDATA, CURLOPT_READDATA,
            CURLOPT_HEADERDATA,
            CURLOPT_WRITEDATA,
        ]
        for option in contexts { try easy.set(option, pointer: Unmanaged.passUnretained(self).toOpaque()) }
        try easy.check(
            runnel_easy_set_resolver_callback(easy.pointer) { _, _, context in
                Transfer.from(context)?.mayLookUp() == true ? 0 : 1
            })
        try easy.check(
            runnel_easy_set_sockopt_callback(easy.pointer) { context, socket, _ in
                Transfer.from(context)?.mayConnect(socket) == true ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR
            })
        try easy.check(
            runnel_easy_set_prereq_callback(easy.pointer) { context, remote, local, remotePort, localPort in
                let maySend = Transfer.from(context)?.beginSending {
                    SocketPair(
                        addresses: [remote, local].map { $0.map { String(cString: $0) } },
                        ports: [remotePort, localPort])
                }
                return maySend == true ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT
            })
        try easy.check(
            runnel_easy_set_debug_callback(easy.pointer) { _, kind, text, count, context in
                if kind == CURLINFO_TEXT { Transfer.from(context)?.read(logLine: .init(start: text, count: count)) }
                return 0
            })
        try easy.set(CURLOPT_READFUNCTION) { Transfer.from($3)?.fill(.init(start: $0, count: $1 * $2)) ?? 0 }
        try easy.set(CURLOPT_HEADERFUNCTION) { Transfer.from($3)?.receive(line: .init(start: $0, count: $1 * $2)) ?? 0 }
        try easy.set(CURLOPT_WRITEFUNCTION) { Transfer.from($3)?.receive(body: .init(start: $0, count: $1 * $2)) ?? 0 }
    }

    private static func from(_ context: UnsafeMutableRawPointer?) -> Transfer? {
        context.map { Unmanaged<Transfer>.fromOpaque($0).takeUnretainedValue() }
    }

    /// A look-up holds a pair of descriptors while it runs.
    private func mayLookUp() -> Bool {
        progress.lacksDescriptors = !Descriptors.canOpen(2)
        return !progress.lacksDescriptors
    }

    private func mayConnect(_ socket: Int32) -> Bool {
        SocketOptions.apply(to: socket)
        progress.lacksDescriptors = !Descriptors.mayKeep(socket)
        return isFirstAttempt() && !progress.lacksDescriptors
    }

    /// Connecting or sending once the request has gone out means that libcurl is repeating it in silence, even a POST.
    private func isFirstAttempt() -> Bool {
        progress.wantedToResend = progress.wasSent
        return !progress.wasSent
    }

    private func beginSending(on socketPair: () -> SocketPair) -> Bool {
        guard isFirstAttempt() else { return false }
        progress.wasSent = true
        progress.usedKeptConnection = easy?.number(CURLINFO_NUM_CONNECTS) == 0
        if case .bare = writer?.use, request.target.scheme == "https" { tlsAddress = easy.flatMap(TLSSession.address) }
        if configuration.offersHTTP2(for: request) {
            connection = socketPair()
            try? easy?.set(CURLOPT_VERBOSE, true)
        }
        return exchange.beginSending()
    }

    private func read(logLine: UnsafeRawBufferPointer) {
        switch HTTP2Log.entry(in: logLine) {
        case .refused(let reason):
            progress.refusal = reason
        case .streamOpened(let id):
            streamID = id
        case .goAway(let lastStreamID):
            // Unix sockets have no ports, and so cannot be told apart.
            guard let connection, connection.ports.allSatisfy({ $0 > 0 }) else {
                return serverGoesAway(after: lastStreamID)
            }
            owner.assumeIsolated { $0.serverGoesAway(on: connection, after: lastStreamID) }
        case nil:
            break
        }
    }

    private func fill(_ buffer: UnsafeMutableRawBufferPointer) -> Int {
        guard let upload else { return 0 }
        let resume: @Sendable () -> Void = { [owner, exchange] in owner.post { $0.resume(exchange, .sending) } }
        if let count = upload.fill(buffer, whenReady: resume) { return count }
        pausedBits |= CURLPAUSE_SEND
        return CURL_READFUNC_PAUSE
    }

    private func receive(line: UnsafeRawBufferPointer) -> Int {
        // The log costs time. Only on a shared connection can it still have news, for other transfers.
        if !progress.hasReplyBegun, pool != nil { try? easy?.set(CURLOPT_VERBOSE, false) }
        progress.hasReplyBegun = true
        deliveries.note(exchange)
        do {
            guard var head = try heads.read(line, at: stopwatch.elapsed) else { return line.count }
            progress.hasHead = true
            if let upload { noteIfEarly(&head, during: upload) }
            deliver(head)
            // libcurl gives up sending after a refusal, but a pause would keep the transfer from ending.
            if upload != nil, !head.status.isSuccess { resumeLater(.sending) }
            return line.count
        } catch {
            exchange.abort(with: error)
            return 0
        }
    }

    /// A reply to the whole body acknowledges its last byte, so then the kernel has none left.
    private func noteIfEarly(_ head: inout ResponseHead, during upload: UploadFeed) {
        let own = head.version == "HTTP/2" ? nil : socket
        guard !upload.isExhausted || own.flatMap(SendQueue.init)?.count ?? 0 > 0 else { return }
        head.metrics.precedesEndOfRequest = true
        if head.status.isSuccess { earlySuccess = EarlySuccess(head, of: exchange, socket: own) }
    }

    private func deliver(_ parsed: ResponseHead) {
        var head = parsed
        head.metrics = easy?.connectionMetrics ?? parsed.metrics
        head.metrics.firstByte = parsed.metrics.firstByte
        head.metrics.precedesEndOfRequest = parsed.metrics.precedesEndOfRequest
        // Through a tunnel, every reply is the origin's.
        if request.target.scheme == "http", let proxy = configuration.proxy(for: request.target), !proxy.isSOCKS {
            head.metrics.proxy = proxy.name
        }
        exchange.deliver(head)
    }

    private func receive(body: UnsafeRawBufferPointer) -> Int {
        guard progress.hasHead else { return 0 }
        deliveries.note(exchange)
        if exchange.deliver(body) { return body.count }
        pausedBits |= CURLPAUSE_RECV
        return CURL_WRITEFUNC_PAUSE
    }
}
