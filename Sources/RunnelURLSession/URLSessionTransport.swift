import Foundation
import RunnelCore
import RunnelEngine

#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// The engine for Apple platforms, over `URLSession`. It works on Linux too, within the limits that the manual lists.
///
/// What `URLSession` cannot do is refused, not ignored: a connect limit of its own, and a compressed body left as it is.
public final class URLSessionTransport: Transport {
    /// With the system's limit of four or six, a few open streams would hold up every other request to their host.
    private static let connectionsPerHost: Int = 1024

    /// `nil` after shutdown. It is locked while a task is made, since an invalid session traps when asked for one.
    private let session: Locked<URLSession?>
    private let ownsSession: Bool
    private let bufferLimit: Int
    private let watchdog: Watchdog
    private let router: SessionRouter

    /// Makes an engine with a session of its own, which has no cookies, cache or stored credentials.
    ///
    /// It raises the limit on connections to one host to 1,024, unless `configuration` has changed that limit.
    /// On Linux a task cannot be paused, so a reply fails when `bufferLimit` bytes of it wait unread.
    public convenience init(
        configuration: URLSessionConfiguration = .ephemeral, bufferLimit: Int = 16 << 20,
        clock: any Clock<Duration> = ContinuousClock()
    ) {
        let plain = configuration.copy() as? URLSessionConfiguration ?? configuration
        plain.httpCookieStorage = nil
        plain.httpShouldSetCookies = false
        plain.urlCache = nil
        plain.urlCredentialStorage = nil
        let defaults = URLSessionConfiguration.ephemeral
        if plain.httpMaximumConnectionsPerHost == defaults.httpMaximumConnectionsPerHost {
            plain.httpMaximumConnectionsPerHost = Self.connectionsPerHost
        }
        if plain.timeoutIntervalForRequest == defaults.timeoutIntervalForRequest {
            plain.timeoutIntervalForRequest = SessionRequest.noTimeout
        }
        let router = SessionRouter()
        let session = URLSession(configuration: plain, delegate: router, delegateQueue: nil)
        self.init(session: session, router: router, bufferLimit: bufferLimit, clock: clock)
    }

    /// Makes an engine over a session of yours, with its configuration and its `URLProtocol`s.
    ///
    /// On Linux a task's own delegate hears of redirects but of no data, so there the engine uses a copy of the session,
    /// made from its configuration. Your session's delegate is then not called.
    public convenience init(
        session: URLSession, bufferLimit: Int = 16 << 20, clock: any Clock<Duration> = ContinuousClock()
    ) {
        if SessionAbilities.system.hasTaskDelegates {
            self.init(session: session, router: nil, bufferLimit: bufferLimit, clock: clock)
        } else {
            let router = SessionRouter()
            let copy = URLSession(configuration: session.configuration, delegate: router, delegateQueue: nil)
            self.init(session: copy, router: router, bufferLimit: bufferLimit, clock: clock)
        }
    }

    private init(session: URLSession, router: SessionRouter?, bufferLimit: Int, clock: any Clock<Duration>) {
        self.session = Locked(session)
        self.router = router ?? SessionRouter()
        self.bufferLimit = bufferLimit
        ownsSession = router != nil
        watchdog = Watchdog(clock: clock)
    }

    deinit {
        if ownsSession { session.current?.finishTasksAndInvalidate() }
    }

    /// Makes one exchange, and returns at the reply's head.
    public func send(_ request: Request) async throws -> Response {
        try request.validate()
        guard request.call.purpose != .upgrade else {
            throw HTTPError.unsupported("URLSession cannot hand over a connection; use URLSessionWebSocketClient.")
        }
        guard request.options.connectTimeout == nil else {
            throw HTTPError.unsupported("URLSession has no connect limit of its own; `idleTimeout` covers connecting.")
        }
        let exchange = Exchange(request, bufferLimit: bufferLimit, watchdog: watchdog)
        let outgoing = try await SessionRequest(request)
        let transfer = SessionTransfer(exchange, outgoing: outgoing, bufferLimit: bufferLimit)
        try exchange.begin(controls: transfer.controls)
        session.withLock { session in
            guard let task = session.map(outgoing.task) else { return }
            if !ownsSession { task.delegate = router }
            router.route(task, to: transfer)
            transfer.start(task)
        }
        return try await exchange.response()
    }

    /// Cancels every transfer, and invalidates the engine's own session, which closes its connections.
    ///
    /// The transfers, and all later calls, throw a `TransportFailure` of the kind `shutDown`. A session that you gave
    /// the engine stays valid. Calling this again does no harm.
    public func shutdown() async {
        watchdog.shutDown()
        guard ownsSession else { return }
        session.replace(with: nil)?.finishTasksAndInvalidate()
        await router.waitForInvalidation()
    }

    /// The number of exchanges under way.
    package var exchangeCount: Int { watchdog.count }
}
