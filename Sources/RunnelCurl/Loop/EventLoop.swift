import CCurl
import Glibc
import RunnelCore
import RunnelEngine

/// Owns a multi handle and the I/O thread that drives it. Only the holder of `turn` touches a libcurl handle.
final class EventLoop: @unchecked Sendable {
    private static let libraryStatus: CURLcode = curl_global_init(CURL_GLOBAL_DEFAULT)
    /// The most idle connections that the shared pool keeps.
    private static let sharedPoolSize: Int = 256
    /// Among this many transfers, a stream's memory matters more than its top speed.
    private static let crowdSize: Int = 512

    let mailbox: Mailbox
    let poller: Poller
    /// Guards all that follows. The I/O thread holds it, except while it waits.
    let turn: Locked<Lingering> = Locked(Lingering())
    private(set) var transfers: [UnsafeMutableRawPointer: Transfer] = [:]
    private(set) var tunnels: [Int32: Tunnel] = [:]
    private(set) var isRetired: Bool = false
    /// The transfers that delivered something in this round.
    var delivering: [Transfer] = []
    private let multi: UnsafeMutableRawPointer
    private let alarm: Alarm
    private var pools: PrivatePools
    /// The transfers that have a socket to themselves, so that any byte on it counts as theirs.
    private var soleUsers: [Int32: Transfer] = [:]
    private var timer: ContinuousClock.Instant?

    static func start(idleLimit: Int) throws -> EventLoop {
        let loop: EventLoop = try EventLoop(idleLimit: idleLimit)
        guard Blocking.startThread({ loop.run() }) else {
            curl_multi_cleanup(loop.multi)
            throw startFailure(EAGAIN)
        }
        return loop
    }

    static func startFailure(_ code: Int32) -> HTTPError {
        let reason: String = "Could not start a transfer: \(systemMessage(for: code))."
        return .transport(TransportFailure(.cannotConnect, reason, mayHaveBeenSent: false))
    }

    private init(idleLimit: Int) throws {
        pools = PrivatePools(idleLimit: idleLimit)
        (mailbox, poller, alarm) = try (Mailbox(), Poller(), Alarm())
        guard Self.libraryStatus == CURLE_OK, let multi = curl_multi_init() else { throw Self.startFailure(ENOMEM) }
        self.multi = multi
        poller.watch(mailbox.bell, for: CURL_POLL_IN)
        poller.watch(alarm.descriptor, for: CURL_POLL_IN)
        runnel_multi_set_long(multi, CURLMOPT_MAXCONNECTS, Self.sharedPoolSize)
        runnel_multi_set_callbacks(
            multi,
            { easy, socket, wish, context, _ in
                EventLoop.from(context)?.watch(socket, for: wish, easy: easy)
                return 0
            },
            { _, milliseconds, context in
                EventLoop.from(context)?.timer = milliseconds < 0 ? nil : .now + .milliseconds(milliseconds)
                return 0
            }, Unmanaged.passUnretained(self).toOpaque())
    }

    private static func from(_ context: UnsafeMutableRawPointer?) -> EventLoop? {
        context.map { Unmanaged<EventLoop>.fromOpaque($0).takeUnretainedValue() }
    }

    private func run() {
        var isNeeded: Bool = true
        while isNeeded {
            let ready: Poller.Events = poller.wait()
            isNeeded = turn.withLock { _ in
                for (socket, readiness) in ready { serve(socket, readiness) }
                endRound()
                return !isRetired || !transfers.isEmpty
            }
        }
        turn.withLock { _ in
            pools = PrivatePools(idleLimit: 0)
            curl_multi_cleanup(multi)
        }
        mailbox.close()
    }

    func serve(_ socket: Int32, _ readiness: Int32) {
        if socket == mailbox.bell { return mailbox.collect().forEach(handle) }
        if socket == alarm.descriptor { return alarm.silence() }
        if let tunnel = tunnels[socket] { return pump(tunnel, readiness) }
        soleUsers[socket]?.exchange.noteActivity()
        // Reading first finds a refusal that has only just come, before a write trips over the closed socket.
        act(on: socket, readiness | CURL_CSELECT_IN)
    }

    /// Runs libcurl's timers, and wakes the readers that have news.
    func endRound() {
        if let due = timer, due <= .now {
            timer = nil
            act(on: CURL_SOCKET_TIMEOUT, 0)
        }
        var remaining: Int32 = 0
        while let message = curl_multi_info_read(multi, &remaining)?.pointee {
            guard message.msg == CURLMSG_DONE, let easy = message.easy_handle, let transfer = transfers[easy] else {
                continue
            }
            finish(transfer, code: message.data.result)
        }
        for transfer in delivering { transfer.publish() }
        delivering.removeAll(keepingCapacity: true)
        if let timer { alarm.ring(by: timer) }
    }

    func handle(_ message: Mailbox.Message) {
        switch message {
        case .start(let transfer): start(transfer)
        case .resume(let transfer, let direction) where transfer.outbox != nil:
            guard let tunnel = tunnel(of: transfer) else { return }
            if direction == .receiving { tunnel.isPaused = false }
            pump(tunnel, direction == .receiving ? CURL_CSELECT_IN : CURL_CSELECT_OUT)
        case .resume(let transfer, let direction):
            let code: CURLcode = transfer.resume(direction)
            if code != CURLE_OK { finish(transfer, code: code) }
        case .abort(let transfer): remove(transfer, keepingConnection: false)
        case .retire: isRetired = true
        }
    }

    func tunnel(of transfer: Transfer) -> Tunnel? {
        transfer.socket.flatMap { tunnels[$0] }.flatMap { $0.transfer === transfer ? $0 : nil }
    }

    private func act(on socket: Int32, _ readiness: Int32) {
        var running: Int32 = 0
        curl_multi_socket_action(multi, socket, readiness, &running)
    }

    private func watch(_ socket: Int32, for wish: Int32, easy: UnsafeMutableRawPointer?) {
        poller.watch(socket, for: wish)
        let transfer: Transfer? = wish == CURL_POLL_REMOVE ? nil : easy.flatMap { transfers[$0] }
        transfer?.socket = socket
        if wish == CURL_POLL_REMOVE { soleUsers[socket]?.willLose(socket) }
        soleUsers[socket] = transfer?.pool == nil ? nil : transfer
    }

    private func start(_ transfer: Transfer) {
        do {
            let easy: EasyHandle = try transfer.open(on: self, pool: try pools.lease(for: transfer.request))
            if transfers.count >= Self.crowdSize, transfer.request.options.purpose == .stream {
                try easy.set(CURLOPT_BUFFERSIZE, 2048)
            }
            transfers[easy.pointer] = transfer
            guard curl_multi_add_handle(multi, easy.pointer) == CURLM_OK else { throw Self.startFailure(ENOMEM) }
        } catch {
            remove(transfer, keepingConnection: false)
            transfer.exchange.finish(with: .failure(error))
        }
    }

    private func pump(_ tunnel: Tunnel, _ readiness: Int32) {
        guard let end = tunnel.pump(readiness) else {
            if poller.wish(for: tunnel.socket) ?? 0 != tunnel.wish { poller.watch(tunnel.socket, for: tunnel.wish) }
            return
        }
        remove(tunnel.transfer, keepingConnection: false)
        tunnel.transfer.exchange.finish(with: end)
    }

    private func finish(_ transfer: Transfer, code: CURLcode) {
        // The handle stays in the multi: removing it would close the connection.
        if code == CURLE_OK, let tunnel = Tunnel(transfer) {
            (tunnels[tunnel.socket], transfer.socket) = (tunnel, tunnel.socket)
            return pump(tunnel, CURL_CSELECT_IN)
        }
        let result: Result<Void, any Error> = Result { try transfer.conclude(with: code) }
        // The connection goes back first, so the reader's next request finds it.
        remove(transfer, keepingConnection: code == CURLE_OK)
        transfer.exchange.finish(with: result)
    }

    private func remove(_ transfer: Transfer, keepingConnection: Bool) {
        if let tunnel = tunnel(of: transfer) {
            poller.watch(tunnel.socket, for: CURL_POLL_REMOVE)
            tunnels[tunnel.socket] = nil
        }
        if let easy = transfer.easy {
            curl_multi_remove_handle(multi, easy.pointer)
            transfers[easy.pointer] = nil
        }
        if let pool = transfer.close(), keepingConnection { pools.giveBack(pool) }
    }
}
