import RunnelCore

/// Opens WebSockets through a client's pipeline, so the handshake has its credentials, cookies, redirects and logging.
public struct WebSocketConnector: WebSocketClient {
    /// The clock for pings, deadlines and the waits between connections.
    public let clock: any Clock<Duration>

    private let transport: any Transport

    /// Makes a connector over a client, or over a bare engine.
    public init(transport: any Transport, clock: any Clock<Duration> = ContinuousClock()) {
        self.transport = transport as? Client ?? Client(transport: transport)
        self.clock = clock
    }

    /// Makes one handshake.
    public func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket {
        let handshake: Handshake = try Handshake(options)
        var request: Request = request
        request.target = request.target.overHTTP
        (request.options.purpose, request.options.callerRetries, request.options.decompresses) = (.upgrade, true, false)
        for field in handshake.headers { request.headers[field.name] = field.value }
        if options.subprotocols.isEmpty, let offered = request.headers[Handshake.protocolName] {
            var options: WebSocketOptions = options
            options.subprotocols = offered.pieces(between: ",").map(\.trimmed)
            return try await openWebSocket(request, options: options)
        }
        let response: Response = try await transport.send(request)
        guard response.head.status == 101 else { throw try await response.failure(for: request) }
        guard let outlet = response.outlet else {
            throw HTTPError.unsupported("The transport did not hand over its connection.")
        }
        let terms: Handshake.Terms = try handshake.terms(in: response.head)
        return Connection(
            input: response.body, outlet: outlet, terms: terms, options: options, peer: response.head.target.peer,
            clock: clock)
    }
}

extension Client: WebSocketClient {
    /// Makes one handshake. Prefer `withWebSocket`, which also closes.
    public func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket {
        try await WebSocketConnector(transport: self, clock: clock).openWebSocket(request, options: options)
    }
}
