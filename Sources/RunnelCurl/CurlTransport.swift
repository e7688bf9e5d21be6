import RunnelCore
import RunnelEngine

/// The Linux engine: HTTP/1.1 and HTTP/2 through the system's libcurl.
///
/// It starts one I/O thread on first use. The thread and its kept connections go when the transport has been
/// released and its last reply has ended.
public final class CurlTransport: Transport {
    let configuration: Configuration
    private let watchdog: Watchdog
    private let loop: Locked<EventLoop?> = Locked(nil)

    /// Makes an engine. `clock` measures the time limits.
    public init(_ configuration: Configuration = Configuration(), clock: any Clock<Duration> = ContinuousClock()) {
        self.configuration = configuration
        watchdog = Watchdog(clock: clock)
    }

    deinit { loop.current?.mailbox.post(.retire) }

    /// Makes one exchange, and returns at the reply's head.
    public func send(_ request: Request) async throws -> Response {
        guard request.options.purpose == .upgrade else { return try await start(request, outbox: nil) }
        let handshake = try UpgradeHandshake(request)
        let outbox = Outbox(peer: request.target.peer)
        let connection = try await start(request, outbox: outbox)
        return try await handshake.perform(reading: connection.body, writing: outbox, metrics: connection.head.metrics)
    }

    fileprivate func start(_ request: Request, outbox: Outbox?) async throws -> Response {
        try request.validate()
        let loop: EventLoop = try loop.withLock { loop in
            let running: EventLoop = try loop ?? EventLoop.start(idleLimit: configuration.idleConnectionLimit)
            loop = running
            return running
        }
        let mailbox: Mailbox = loop.mailbox
        let exchange: Exchange = Exchange(request, bufferLimit: request.options.bufferLimit, watchdog: watchdog)
        let transfer: Transfer = try Transfer(exchange, configuration: configuration, mailbox: mailbox, outbox: outbox)
        outbox?.connect(
            Outbox.Controls(
                flush: { [weak transfer] in transfer.map(loop.flush) },
                awaitAnswer: { [weak transfer] in transfer.map(loop.awaitAnswer) }))
        let controls: Exchange.Controls = Exchange.Controls(
            resume: { mailbox.post(.resume(transfer, .receiving)) }, abort: { mailbox.post(.abort(transfer)) })
        return try await exchange.response(controls: controls) { loop.begin(transfer) }
    }

    /// The number of exchanges under way.
    package var exchangeCount: Int { watchdog.count }
}
