import RunnelCore

/// A client that opens WebSockets. `Client` is one; depend on this protocol to use a stub in tests.
public protocol WebSocketClient: Sendable {
    /// The clock for the waits between connections.
    var clock: any Clock<Duration> { get }

    /// Makes one handshake. Prefer `withWebSocket`, which also closes. A refusal is `HTTPError.server`.
    func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket
}

extension WebSocketClient {
    /// The system's clock.
    public var clock: any Clock<Duration> { ContinuousClock() }

    /// Opens a WebSocket, runs `body`, and closes the socket.
    ///
    /// ```swift
    /// try await api.withWebSocket("wss://example.com/chat") { socket in
    ///     try await socket.send("hello")
    ///     for try await message in socket.messages { print(message) }
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - url: A URL, or a path under the base URL.
    ///   - options: Subprotocols, compression, pings and limits.
    ///   - isolation: The actor on which `body` runs.
    ///   - body: Uses the socket.
    /// - Returns: What `body` returns.
    /// - Throws: What `body` throws; `HTTPError` if the handshake fails or sent messages may have been lost; and
    ///   ``WebSocketError`` if the server closes with a failure code.
    public func withWebSocket<Result>(
        _ url: String, options: WebSocketOptions = WebSocketOptions(), isolation: isolated (any Actor)? = #isolation,
        _ body: (any WebSocket) async throws -> Result
    ) async throws -> Result {
        try await withWebSocket(.get(url), options: options, body)
    }

    /// Opens a WebSocket for the length of `body`, and then makes the close handshake.
    public func withWebSocket<Result>(
        _ request: Request, options: WebSocketOptions = WebSocketOptions(),
        isolation: isolated (any Actor)? = #isolation,
        _ body: (any WebSocket) async throws -> Result
    ) async throws -> Result {
        // Swift 6.0 refuses to let a result that is not `Sendable` come straight back from `body`.
        var result: Result?
        try await connect(request, options: options, reconnects: false) { result = try await body($0) }
        guard let result else { throw CancellationError() }
        return result
    }

    /// Keeps a WebSocket open, and runs `onConnect` and then `body` for each new connection.
    ///
    /// It reconnects after a failed connection, and after any close code but 1000 and 1008. Messages may be missed between two
    /// connections. It returns when `body` returns by itself.
    ///
    /// ```swift
    /// try await api.withReconnectingWebSocket(.get("/prices"), onConnect: { try await $0.send("subscribe") }) { socket in
    ///     for try await message in socket.messages { print(message) }
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - request: The handshake request.
    ///   - options: How each connection is opened and kept, and the retry policy.
    ///   - isolation: The actor on which the closures run.
    ///   - onConnect: Runs first on each connection, for instance to subscribe.
    ///   - body: Uses one connection.
    /// - Throws: The closures' own errors, and a failure of the connection that the retry policy does not retry.
    public func withReconnectingWebSocket(
        _ request: Request, options: WebSocketOptions = WebSocketOptions(),
        isolation: isolated (any Actor)? = #isolation,
        onConnect: (any WebSocket) async throws -> Void = { _ in }, _ body: (any WebSocket) async throws -> Void
    ) async throws {
        try await connect(request, options: options, reconnects: true) { socket in
            try await onConnect(socket)
            try await body(socket)
        }
    }

    private func connect(
        _ request: Request, options: WebSocketOptions, reconnects: Bool, isolation: isolated (any Actor)? = #isolation,
        _ body: (any WebSocket) async throws -> Void
    ) async throws {
        var request = request
        request.startDeadlineOfUnknownLimit(on: clock)
        var call = Call(connecting: &request, reconnects: reconnects, policy: options.retry, clock: clock)
        var isFirst = true
        while true {
            let socket: WatchedSocket
            do {
                defer { isFirst = false }
                socket = WatchedSocket(try await openWebSocket(request, options: options, isFirst: isFirst))
            } catch {
                try await call.waitToRetry(after: error, sending: request) { options.onWait?($0, error) }
                continue
            }
            call.recordOpen()
            do {
                try await body(socket)
                if reconnects, socket.sawEnd, let frame = socket.closeFrame, options.invitesReconnection(after: frame) {
                    throw WebSocketError(frame)
                }
                return try await socket.closeUncancelled()
            } catch {
                try? await socket.closeUncancelled()
                if socket.hasGivenMessage { call.recordProgress() }
                guard options.invitesReconnection(after: socket.closeFrame),
                    let cause = socket.causeToReconnect(after: error),
                    call.allowsRetry(after: cause, sending: request)
                else { throw error }
                try await call.waitToRetry(after: cause, sending: request) { options.onWait?($0, error) }
            }
        }
    }

    /// Makes one of several connections. All but the first get their request from ``WebSocketOptions/reconnectRequest``.
    package func openWebSocket(_ request: Request, options: WebSocketOptions, isFirst: Bool) async throws
        -> any WebSocket
    {
        var attempt = try await (isFirst ? nil : options.reconnectRequest)?(request) ?? request
        attempt.call.deadline = request.call.deadline
        return try await openWebSocket(attempt, options: options)
    }
}
