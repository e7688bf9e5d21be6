import RunnelCore

/// Opens WebSockets through a client's pipeline, so the handshake has its credentials, cookies, redirects and logging.
package struct WebSocketConnector: WebSocketClient {
    package let clock: any Clock<Duration>

    private let transport: any Transport

    package init(transport: any Transport, clock: any Clock<Duration> = ContinuousClock()) {
        self.transport = transport as? Client ?? Client(transport: transport)
        self.clock = clock
    }

    package func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket {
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
        let slot = UpgradeSlot()
        request.options.upgrade = slot
        let response: Response = try await transport.send(request)
        guard response.head.status == 101 else {
            var failure: ServerFailure = ServerFailure(
                head: response.head, body: try await response.errorBody(for: request))
            if failure.status.isSuccess { failure.remark = ", so that URL is not a WebSocket" }
            throw HTTPError.server(failure)
        }
        guard let outlet = slot.take() else {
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
