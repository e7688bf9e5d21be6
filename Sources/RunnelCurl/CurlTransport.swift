import Glibc
import RunnelCore
import RunnelEngine

/// The Linux engine: HTTP/1.1, HTTP/2 and protocol upgrades through the system's libcurl.
///
/// It starts an I/O thread on first use. The thread and its kept connections go when the transport has been released
/// and its last reply has ended, or at ``shutdown()``.
public final class CurlTransport: Transport {
    let configuration: Configuration
    private let watchdog: Watchdog
    private let loops: Locked<LoopGroup>

    /// Makes an engine. `clock` measures the time limits.
    public init(_ configuration: Configuration = Configuration(), clock: any Clock<Duration> = ContinuousClock()) {
        self.configuration = configuration
        watchdog = Watchdog(clock: clock)
        loops = Locked(LoopGroup(configuration))
    }

    deinit {
        for multi in loops.current.running { multi.stopWhenIdle() }
    }

    /// Makes one exchange, and returns at the reply's head.
    public func send(_ request: Request) async throws -> Response {
        try request.validate()
        let multi = try await nextLoop()
        let exchange = Exchange(
            request, bufferLimit: request.options.bufferLimit, firstHop: configuration.firstHop(to: request.target),
            watchdog: watchdog)
        guard request.options.purpose == .upgrade else { return try await start(exchange, on: multi, writer: nil) }
        let handshake = try UpgradeHandshake(request)
        let writer = TunnelWriter(for: exchange, on: multi)
        return try await handshake.perform(over: start(exchange, on: multi, writer: writer), writer: writer)
    }

    /// Runs `body` on one of the engine's I/O threads, where its requests and WebSocket messages pass no other thread.
    ///
    /// That makes many small exchanges with a nearby server faster. The thread serves no socket while `body` computes,
    /// so `body` must not block or do long work. Its child tasks run there too.
    ///
    /// ```swift
    /// let engine = CurlTransport()
    /// try await engine.onEventLoop {
    ///     try await Client(transport: engine).withWebSocket("ws://localhost:8080") { socket in
    ///         try await socket.send("ping")
    ///         _ = try await socket.receive()
    ///     }
    /// }
    /// ```
    ///
    /// - Parameter body: The work to run.
    /// - Returns: What `body` returns.
    /// - Throws: What `body` throws, or `HTTPError.transport` if the engine cannot start or has been shut down.
    public func onEventLoop<Result: Sendable>(_ body: @Sendable () async throws -> Result) async throws -> Result {
        let multi = try await nextLoop()
        defer { withExtendedLifetime(self) {} }
        return try await withTaskExecutorPreference(multi.taskExecutor, operation: body)
    }

    /// Cancels every transfer, closes every connection and ends the I/O threads. It returns once that is done.
    ///
    /// The transfers, and all later calls, throw a `TransportFailure` of the kind `shutDown`. Calling this again does
    /// no harm.
    public func shutdown() async {
        watchdog.shutDown()
        let running = loops.withLock { $0.shutDown() }
        for multi in running { multi.stopWhenIdle() }
        for multi in running { await multi.waitUntilStopped() }
    }

    /// The number of exchanges under way.
    package var exchangeCount: Int { watchdog.count }

    private func nextLoop() async throws -> MultiHandle {
        guard await Descriptors.reserveForRuntime() else { throw HTTPError.cannotStart(EMFILE) }
        return try loops.withLock { try $0.next() }
    }

    private func start(_ exchange: Exchange, on multi: MultiHandle, writer: TunnelWriter?) async throws -> Response {
        let upload = try exchange.request.body.map { try UploadFeed($0, exchange: exchange) }
        let controls = Exchange.Controls(
            resume: { multi.post { $0.resume(exchange, .receiving) } }, abort: { multi.post { $0.abort(exchange) } })
        return try await exchange.response(controls: controls) {
            multi.post { $0.start(exchange, upload: upload, writer: writer) }
        }
    }
}
