import RunnelCore

extension Client: WebSocketClient {
    /// Makes one handshake. Prefer `withWebSocket`, which also closes.
    ///
    /// The handshake passes the pipeline, so it has the client's credentials, cookies, redirects and logging.
    public func openWebSocket(_ request: Request, options: WebSocketOptions) async throws -> any WebSocket {
        var options = options
        if options.subprotocols.isEmpty, let offered = request.headers[.webSocketProtocol] {
            options.subprotocols = offered.pieces(between: ",").map(\.trimmed)
        }
        let handshake = try Handshake(options)
        let slot = UpgradeSlot()
        // A connection that nobody has taken over by then is of no use.
        defer { slot.take()?.close() }

        var request = request
        request.target = request.target.overHTTP
        request.call.purpose = .upgrade
        request.call.upgrade = slot
        request.call.retrier = .job
        request.options.decompresses = false
        handshake.addHeaders(to: &request.headers)

        let response = try await sendUnchecked(request)
        guard response.head.status == 101 else { throw try await Self.refusal(response, of: request) }
        guard let writer = slot.take() else {
            throw HTTPError.unsupported(
                "The transport did not hand over its connection. A wrapper must pass on the request that it was given, or a changed copy."
            )
        }
        do {
            let terms = try handshake.terms(in: response.head)
            return Connection(reading: response, writer: writer, terms: terms, options: options, clock: clock)
        } catch {
            writer.close()
            throw error
        }
    }

    private static func refusal(_ response: Response, of request: Request) async throws -> HTTPError {
        var failure = ServerFailure(head: response.head, body: try await response.errorBody(for: request))
        if failure.status.isSuccess { failure.remark = ", so that URL is not a WebSocket" }
        return .server(failure)
    }
}
