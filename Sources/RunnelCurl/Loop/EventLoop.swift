import CCurl
import Glibc
import RunnelCore

/// The I/O thread. It owns a multi handle, and only it touches a libcurl handle.
final class EventLoop: @unchecked Sendable {
    private static let libraryStatus: CURLcode = curl_global_init(CURL_GLOBAL_DEFAULT)
    /// The most idle connections that the shared pool keeps.
    private static let sharedPoolSize: Int = 256

    private let mailbox: Mailbox
    private let poller: Poller
    private let multi: UnsafeMutableRawPointer
    private var pools: PrivatePools
    private var transfers: [UnsafeMutableRawPointer: Transfer] = [:]
    /// The transfers that have a socket to themselves, so that any byte on it counts as theirs.
    private var soleUsers: [Int32: Transfer] = [:]
    private var tunnels: [Int32: Tunnel] = [:]
    private var timer: ContinuousClock.Instant?
    private var isRetired: Bool = false
    /// The transfers that delivered something in this round.
    var delivering: [Transfer] = []

    static func start(idleLimit: Int) throws -> Mailbox {
        let loop: EventLoop = try EventLoop(idleLimit: idleLimit)
        guard Blocking.startThread({ loop.run() }) else {
            curl_multi_cleanup(loop.multi)
            throw startFailure(EAGAIN)
        }
        return loop.mailbox
    }

    static func startFailure(_ code: Int32) -> HTTPError {
        let reason: String = "Could not start a transfer: \(systemMessage(for: code))."
        return .transport(TransportFailure(.cannotConnect, reason, mayHaveBeenSent: false))
    }

    private init(idleLimit: Int) throws {
        pools = PrivatePools(idleLimit: idleLimit)
        mailbox = try Mailbox()
        poller = try Poller()
        guard Self.libraryStatus == CURLE_OK, let multi = curl_multi_init() else { throw Self.startFailure(ENOMEM) }
        self.multi = multi
        poller.watch(mailbox.bell, for: CURL_POLL_IN)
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
        // With NOSIGNAL set, a TLS write to a closed socket would end the whole process.
        var signals: sigset_t = sigset_t()
        sigemptyset(&signals)
        sigaddset(&signals, SIGPIPE)
        pthread_sigmask(SIG_BLOCK, &signals, nil)

        while !isRetired || !transfers.isEmpty { runRound() }
        pools = PrivatePools(idleLimit: 0)
        curl_multi_cleanup(multi)
        mailbox.close()
    }

    private func runRound() {
        let wait: Double = timer.map { (($0 - .now).clamped.inSeconds * 1000).rounded(.up) } ?? -1
        poller.wait(milliseconds: Int32(min(wait, 60_000))) { socket, readiness in
            guard socket != mailbox.bell else { return mailbox.collect().forEach(handle) }
            if let tunnel = tunnels[socket] { return pump(tunnel, readiness) }
            soleUsers[socket]?.exchange.noteActivity()
            // Reading first finds a refusal that has only just come, before a write trips over the closed socket.
            act(on: socket, readiness | CURL_CSELECT_IN)
        }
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
    }

    private func act(on socket: Int32, _ readiness: Int32) {
        var running: Int32 = 0
        curl_multi_socket_action(multi, socket, readiness, &running)
    }

    private func watch(_ socket: Int32, for wish: Int32, easy: UnsafeMutableRawPointer?) {
        poller.watch(socket, for: wish)
        let transfer: Transfer? = wish == CURL_POLL_REMOVE ? nil : easy.flatMap { transfers[$0] }
        if wish == CURL_POLL_REMOVE { soleUsers[socket]?.willLose(socket) }
        soleUsers[socket] = transfer?.pool == nil ? nil : transfer
    }

    private func handle(_ message: Mailbox.Message) {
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

    private func start(_ transfer: Transfer) {
        do {
            let easy: EasyHandle = try transfer.open(on: self, pool: try pools.lease(for: transfer.request))
            transfers[easy.pointer] = transfer
            guard curl_multi_add_handle(multi, easy.pointer) == CURLM_OK else { throw Self.startFailure(ENOMEM) }
        } catch {
            remove(transfer, keepingConnection: false)
            transfer.exchange.finish(with: .failure(error))
        }
    }

    private func tunnel(of transfer: Transfer) -> Tunnel? { transfer.tunnelSocket.flatMap { tunnels[$0] } }

    private func pump(_ tunnel: Tunnel, _ readiness: Int32) {
        guard let end = tunnel.pump(readiness) else {
            if let wish = tunnel.changedWish() { poller.watch(tunnel.socket, for: wish) }
            return
        }
        remove(tunnel.transfer, keepingConnection: false)
        tunnel.transfer.exchange.finish(with: end)
    }

    private func finish(_ transfer: Transfer, code: CURLcode) {
        // The handle stays in the multi: removing it would close the connection.
        if code == CURLE_OK, let tunnel = Tunnel(transfer) {
            (tunnels[tunnel.socket], transfer.tunnelSocket) = (tunnel, tunnel.socket)
            return pump(tunnel, CURL_CSELECT_IN)
        }
        let result: Result<Void, any Error> = Result { try transfer.conclude(with: code) }
        // The connection goes back first, so the reader's next request finds it.
        remove(transfer, keepingConnection: code == CURLE_OK)
        transfer.exchange.finish(with: result)
    }

    private func remove(_ transfer: Transfer, keepingConnection: Bool) {
        if let socket = transfer.tunnelSocket.moveOut() {
            poller.watch(socket, for: CURL_POLL_REMOVE)
            tunnels[socket] = nil
        }
        if let easy = transfer.easy {
            curl_multi_remove_handle(multi, easy.pointer)
            transfers[easy.pointer] = nil
        }
        if let pool = transfer.close(), keepingConnection { pools.giveBack(pool) }
    }
}
