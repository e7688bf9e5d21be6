import CCurl
import Glibc
import RunnelCore
import RunnelEngine

/// A libcurl multi handle and its transfers. It lives on an event loop, so only that thread ever touches libcurl.
actor MultiHandle {
    /// The most idle connections that the shared pool keeps.
    private static let sharedPoolSize: Int = 256
    private static let tunnelsPerRound: Int = 16

    nonisolated let loop: EventLoop
    nonisolated let taskExecutor: EventLoopTaskExecutor

    private let hasStopped: Condition<Bool> = Condition(false)
    private let configuration: CurlTransport.Configuration
    /// Set while the thread runs.
    private var multi: UnsafeMutableRawPointer?
    private var pools: PrivatePools
    private var transfers: [ObjectIdentifier: Transfer] = [:]
    private var transfersByHandle: [UnsafeMutableRawPointer: Transfer] = [:]
    /// libcurl's transfers that have a socket to themselves, so that any byte on it counts as theirs.
    private var socketOwners = SocketTable<Transfer>()
    private var tunnels = SocketTable<Tunnel>()
    private var waitingTunnels: ArraySlice<(Exchange, TunnelWriter)> = []
    private let deliveries: Deliveries = Deliveries()
    /// What all tunnels read into.
    private var readBuffer: [UInt8] = []
    private var timerDeadline: ContinuousClock.Instant?
    private var workAfterPoll: [(Exchange, @Sendable () -> Void)] = []
    private var sleepers: LoopSleepers = LoopSleepers()
    private var gatherer: Gatherer?
    private var stopsWhenIdle: Bool = false

    nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

    private init(_ configuration: CurlTransport.Configuration) throws {
        self.configuration = configuration
        pools = PrivatePools(idleLimit: configuration.idleConnectionLimit)
        loop = try EventLoop()
        taskExecutor = EventLoopTaskExecutor(loop)
    }

    /// Starts a loop with a multi handle on it.
    static func start(_ configuration: CurlTransport.Configuration) throws -> MultiHandle {
        try Libcurl.check()
        let handle = try MultiHandle(configuration)
        try handle.loop.start {
            handle.assumeIsolated { $0.run() }
        } then: {
            handle.hasStopped.update { $0 = true }
        }
        return handle
    }

    // MARK: Any thread

    /// Runs `work` on the loop, in the order of the calls.
    nonisolated func post(_ work: @escaping @Sendable (isolated MultiHandle) -> Void) {
        loop.execute { self.assumeIsolated(work) }
    }

    /// Ends the thread, and closes the kept connections, after the last transfer.
    nonisolated func stopWhenIdle() { post { $0.stopsWhenIdle = true } }

    /// See ``CurlTransport/setGathersArrivals(_:)``.
    nonisolated func setGathersArrivals(_ isOn: Bool) { post { $0.gatherer = isOn ? Gatherer() : nil } }

    /// Returns when the thread has nothing left to do but exit, or this task is cancelled.
    nonisolated func waitUntilStopped() async { try? await hasStopped.wait { $0 } }

    // MARK: What tasks ask for

    func start(_ exchange: Exchange, upload: UploadFeed?, writer: TunnelWriter?) {
        guard let writer else { return add(exchange, upload: upload, writer: nil) }
        waitingTunnels.append((exchange, writer))
    }

    /// Of a burst, only a few start in each round. Those before them have then often connected and freed their handles,
    /// which keeps the peak of memory down. None waits for the network.
    private func startWaitingTunnels() {
        for _ in 0..<Self.tunnelsPerRound {
            guard let (exchange, writer) = waitingTunnels.popFirst() else { break }
            add(exchange, upload: nil, writer: writer)
        }
        // A slice keeps what it has dropped.
        if waitingTunnels.startIndex > waitingTunnels.count { waitingTunnels = Array(waitingTunnels)[...] }
    }

    private func add(_ exchange: Exchange, upload: UploadFeed?, writer: TunnelWriter?) {
        let transfer = Transfer(
            exchange, upload: upload, writer: writer, configuration: configuration, owner: self, deliveries: deliveries)
        // It may have been aborted before it came here.
        guard !exchange.hasEnded else { return remove(transfer, keepingConnection: false) }
        do {
            let easy = try transfer.open(pool: pools.lease(for: exchange.request))
            if exchange.request.call.purpose == .stream { try easy.set(CURLOPT_BUFFERSIZE, streamBufferSize) }
            // libcurl reads nothing into it but a proxy's answer.
            if writer != nil { try easy.set(CURLOPT_BUFFERSIZE, 1024) }
            transfers[ObjectIdentifier(exchange)] = transfer
            transfersByHandle[easy.pointer] = transfer
            guard curl_multi_add_handle(multi, easy.pointer) == CURLM_OK else { throw HTTPError.cannotStart(ENOMEM) }
        } catch {
            remove(transfer, keepingConnection: false)
            exchange.finish(with: .failure(error))
        }
    }

    /// Large reads make one stream fast. Among many, each one's memory matters more.
    private var streamBufferSize: Int {
        switch transfers.count {
        case ..<8: 128 << 10
        case ..<512: 16 << 10
        default: 2 << 10
        }
    }

    /// Runs `work` once the sockets that are ready now have been read, and what `exchange` has moved has been noted.
    func catchUp(on exchange: Exchange, then work: @escaping @Sendable () -> Void) {
        transfers[ObjectIdentifier(exchange)]?.noteDelivery()
        workAfterPoll.append((exchange, work))
    }

    /// The caller is on the loop.
    nonisolated func add(_ sleeper: LoopSleepers.Sleeper) { assumeIsolated { $0.sleepers.add(sleeper) } }

    /// Carries on in a direction that had to wait for the reader, or for something to send.
    func resume(_ exchange: Exchange, _ direction: Transfer.Direction) {
        guard let transfer = transfers[ObjectIdentifier(exchange)] else { return }
        guard let tunnel = transfer.tunnel else {
            let code = transfer.resume(direction)
            if code != CURLE_OK { finish(transfer, code: code) }
            return
        }
        if direction == .receiving { tunnel.isPaused = false }
        pump(tunnel, reads: direction == .receiving)
    }

    /// Writes what a task on this loop has queued. An answer goes at once; the rest of a burst waits, to share one write.
    func flush(_ exchange: Exchange) {
        guard let transfer = transfers[ObjectIdentifier(exchange)], let tunnel = transfer.tunnel else { return }
        if tunnel.hasWrittenSinceRead {
            transfer.resumeLater(.sending)
        } else {
            pump(tunnel, reads: false)
        }
    }

    func tunnel(of exchange: Exchange) -> Tunnel? { transfers[ObjectIdentifier(exchange)]?.tunnel }

    func abort(_ exchange: Exchange) {
        if let transfer = transfers[ObjectIdentifier(exchange)] { remove(transfer, keepingConnection: false) }
    }

    // MARK: The loop

    private func run() {
        // Without memory for it, adding a transfer fails and says so.
        multi = curl_multi_init()
        installCallbacks()
        while !stopsWhenIdle || !transfers.isEmpty || !waitingTunnels.isEmpty {
            sleepers.setAlarm(of: loop.poller)
            var deadline = workAfterPoll.isEmpty && waitingTunnels.isEmpty ? timerDeadline : .now
            if let due = sleepers.nextDeadline { deadline = min(deadline ?? due, due) }
            let events = loop.wait(until: deadline)
            gatherer?.prepare(events, of: tunnels)
            for (socket, readiness) in events { serve(socket, readiness) }
            collectResults()
            while let (exchange, work) = workAfterPoll.popLast() {
                tunnel(of: exchange)?.flushActivity()
                work()
            }
            sleepers.wakeThoseDue()
            loop.runQueuedWork()
            startWaitingTunnels()
            collectResults()
            if events.areFew, waitingTunnels.isEmpty { gatherer?.waitForMore(before: sleepers.nextDeadline) }
        }
        sleepers.wakeAll()
        pools = PrivatePools(idleLimit: 0)
        curl_multi_cleanup(multi.moveOut())
    }

    private func serve(_ socket: Int32, _ readiness: Int32) {
        if let tunnel = tunnels[socket] {
            return pump(tunnel, reads: readiness & CURL_CSELECT_IN != 0, writes: readiness & CURL_CSELECT_OUT != 0)
        }
        socketOwners[socket]?.exchange.noteActivity()
        // Reading first finds a refusal that has only just come, before a write trips over the closed socket.
        act(on: socket, readiness | CURL_CSELECT_IN)
    }

    /// Runs libcurl's timers, ends the transfers that are done, and wakes the readers that have news.
    private func collectResults() {
        if let timerDeadline, timerDeadline <= .now {
            self.timerDeadline = nil
            act(on: CURL_SOCKET_TIMEOUT, 0)
        }
        var remaining: Int32 = 0
        while let message = curl_multi_info_read(multi, &remaining)?.pointee {
            guard message.msg == CURLMSG_DONE, let transfer = message.easy_handle.flatMap({ transfersByHandle[$0] })
            else { continue }
            finish(transfer, code: message.data.result)
        }
        deliveries.wakeReaders()
    }

    private func act(on socket: Int32, _ readiness: Int32) {
        var running: Int32 = 0
        curl_multi_socket_action(multi, socket, readiness, &running)
    }

    private func pump(_ tunnel: Tunnel, reads: Bool, writes: Bool = true) {
        // A reader may answer from within its read, and that call must not touch the buffer.
        if reads, readBuffer.isEmpty { readBuffer = Array(repeating: 0, count: Tunnel.readSize) }
        if writes || tunnel.hasUnsentBytes { tunnel.send() }
        switch reads ? readBuffer.withUnsafeMutableBytes(tunnel.receive) : .wait {
        case .wait:
            break
        case .comeBack:
            post { [exchange = tunnel.exchange] in $0.resume(exchange, .receiving) }
        case .end(let result):
            abort(tunnel.exchange)
            return tunnel.exchange.finish(with: result)
        }
        if let interest = tunnel.takeNewInterest() { loop.poller.watch(tunnel.socket, for: interest) }
    }

    private func finish(_ transfer: Transfer, code: CURLcode) {
        if code == CURLE_OK, let tunnel = transfer.openTunnel() { return begin(tunnel, of: transfer) }
        let conclude = transfer.conclusion(after: code)
        // The connection goes back first, so the reader's next request finds it.
        remove(transfer, keepingConnection: code == CURLE_OK)
        conclude()
    }

    /// A tunnel that needs libcurl keeps its handle in the multi, since removing it would close the connection.
    /// Any other frees it, which is more than half of an open connection's memory.
    private func begin(_ tunnel: Tunnel, of transfer: Transfer) {
        let original = tunnel.socket
        if tunnel.takeOverSocket() {
            stopWatching(original)
            removeHandle(of: transfer)
            transfer.releaseHandle()
        }
        tunnels[tunnel.socket] = tunnel
        pump(tunnel, reads: true)
    }

    private func stopWatching(_ socket: Int32) {
        loop.poller.watch(socket, for: CURL_POLL_REMOVE)
        socketOwners[socket] = nil
        tunnels[socket] = nil
        gatherer?.forget(socket)
    }

    private func removeHandle(of transfer: Transfer) {
        guard let easy = transfer.easy else { return }
        curl_multi_remove_handle(multi, easy.pointer)
        transfersByHandle[easy.pointer] = nil
    }

    private func remove(_ transfer: Transfer, keepingConnection: Bool) {
        if let socket = transfer.tunnel?.socket {
            stopWatching(socket)
            // The shared pool closes it only when it next looks for dead connections.
            if transfer.easy != nil, transfer.pool == nil { shutdown(socket, Int32(SHUT_RDWR)) }
        }
        removeHandle(of: transfer)
        transfers[ObjectIdentifier(transfer.exchange)] = nil
        if let pool = transfer.close(), keepingConnection { pools.giveBack(pool) }
    }

    // MARK: libcurl's callbacks

    func serverGoesAway(on connection: Transfer.SocketPair, after lastStreamID: Int64) {
        for transfer in transfers.values where transfer.connection == connection {
            transfer.serverGoesAway(after: lastStreamID)
        }
    }

    private func installCallbacks() {
        runnel_multi_set_long(multi, CURLMOPT_MAXCONNECTS, Self.sharedPoolSize)
        runnel_multi_set_callbacks(
            multi,
            { easy, socket, interest, context, _ in
                let address = UInt(bitPattern: easy)
                MultiHandle.from(context)?.assumeIsolated { $0.watch(socket, for: interest, handleAddress: address) }
                return 0
            },
            { _, milliseconds, context in
                let deadline = milliseconds < 0 ? nil : ContinuousClock.now + .milliseconds(milliseconds)
                MultiHandle.from(context)?.assumeIsolated { $0.timerDeadline = deadline }
                return 0
            }, Unmanaged.passUnretained(self).toOpaque())
    }

    private static func from(_ context: UnsafeMutableRawPointer?) -> MultiHandle? {
        context.map { Unmanaged<MultiHandle>.fromOpaque($0).takeUnretainedValue() }
    }

    private func watch(_ socket: Int32, for interest: Int32, handleAddress: UInt) {
        // libcurl has finished with a tunnel's socket, even if it says so late.
        guard tunnels[socket] == nil else { return }
        loop.poller.watch(socket, for: interest)
        guard interest != CURL_POLL_REMOVE else {
            socketOwners[socket].moveOut()?.willLose(socket)
            return
        }
        let transfer = UnsafeMutableRawPointer(bitPattern: handleAddress).flatMap { transfersByHandle[$0] }
        transfer?.socket = socket
        socketOwners[socket] = transfer?.pool == nil ? nil : transfer
    }
}
