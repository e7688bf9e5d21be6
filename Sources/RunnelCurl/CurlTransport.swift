import Glibc
import RunnelCore
import RunnelEngine

/// The Linux engine: HTTP/1.1, HTTP/2 and protocol upgrades through the system's libcurl.
///
/// It starts an I/O thread on first use. The thread and its kept connections go when the transport has been released
/// and its last reply has ended, or at ``shutdown()``.
public final class CurlTransport: Transport {
    let configuration: Configuration
    let watchdog: Watchdog
    let loops: Locked<LoopGroup>

    /// Makes an engine.
    ///
    /// ```swift
    /// var configuration = CurlTransport.Configuration()
    /// configuration.trust = .authorities(path: "company-ca.pem")
    /// let api = Client(transport: CurlTransport(configuration))
    /// ```
    ///
    /// - Parameters:
    ///   - configuration: The TLS, proxy and connection settings.
    ///   - clock: The clock that measures timeouts.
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
        try await reserveDescriptors()
        guard request.call.purpose != .upgrade else { return try await upgrade(request) }
        let (exchange, multi) = try makeExchange(for: request)
        try start(exchange, on: multi, writer: nil)
        return try await exchange.response()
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
        try await reserveDescriptors()
        let multi = try loops.withLock { try $0.next() }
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

    /// Sets libcurl up, which takes a millisecond, so that the first request need not. That one reports any failure.
    package static func warmUp() {
        // It opens files, and could take the last descriptor from another thread.
        if Descriptors.arePlentiful { try? Libcurl.check() }
    }

    /// The number of exchanges under way.
    package var exchangeCount: Int { watchdog.count }

    func reserveDescriptors() async throws {
        guard await Descriptors.reserveForRuntime() else { throw HTTPError.cannotStart(EMFILE) }
    }

    // A task that holds a stream open keeps each async frame that it has passed. So these stay out of `send`'s.

    @inline(never)
    private func upgrade(_ request: Request) async throws -> Response {
        let handshake = try UpgradeHandshake(request)
        let (exchange, multi) = try makeExchange(for: request)
        let writer = TunnelWriter(for: exchange, on: multi)
        try start(exchange, on: multi, writer: writer)
        return try await handshake.perform(over: exchange.response(), writer: writer)
    }

    @inline(never)
    func makeExchange(for request: Request) throws -> (Exchange, MultiHandle) {
        try request.validate()
        let exchange = Exchange(
            request, bufferLimit: request.bufferLimit, firstHop: configuration.firstHop(to: request.target),
            watchdog: watchdog)
        return (exchange, try loops.withLock { try $0.next() })
    }

    @inline(never)
    func start(_ exchange: Exchange, on multi: MultiHandle, writer: TunnelWriter?) throws {
        let upload = try exchange.request.body.map { try UploadFeed($0, exchange: exchange) }
        var controls = Exchange.Controls(
            resume: { multi.post { $0.resume(exchange, .receiving) } }, abort: { multi.post { $0.abort(exchange) } })
        controls.afterReading = { work in multi.post { $0.catchUp(on: exchange, then: work) } }
        try exchange.begin(controls: controls)
        multi.post { $0.start(exchange, upload: upload, writer: writer) }
    }
}
