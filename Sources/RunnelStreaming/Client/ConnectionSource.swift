import RunnelCore

/// Drives a stream through one connection after another. It acts only while its reader waits, so it needs no task.
final class ConnectionSource: BatchSource {
    private var request: Request
    private let transport: any Transport
    private let clock: any Clock<Duration>
    private var reader: StreamReader
    private let expectedType: MediaType?
    private var plan: ReconnectPlan
    private let report: @Sendable (StreamState) -> Void
    private var chunks: ResponseBody.AsyncIterator?
    /// The connection ended cleanly, and its last elements have been handed over.
    private var hasDrained: Bool = false

    init(
        _ request: Request, transport: any Transport, clock: any Clock<Duration>, reader: StreamReader,
        expectedType: MediaType?, plan: ReconnectPlan, report: @escaping @Sendable (StreamState) -> Void
    ) {
        self.request = request
        self.transport = transport
        self.clock = clock
        self.reader = reader
        self.expectedType = expectedType
        self.plan = plan
        self.report = report
        self.request.options.purpose = .stream
        self.request.options.callerRetries = true
        self.request.startDeadline(on: clock)
    }

    deinit { report(.closed) }

    func next() async throws -> Batch? {
        if hasDrained { try await waitToReconnect(after: nil) }
        while true {
            do {
                if chunks == nil, try await !connect() {
                    var last: Batch = Batch()
                    last.end = reader.endWithoutMarker
                    return last
                }
                let batch: Batch = try await read()
                if !batch.entries.isEmpty { plan.noteElements() }
                return batch
            } catch {
                try await waitToReconnect(after: error)
            }
        }
    }

    /// Returns `false` when the server says, with 204, that there is no more.
    private func connect() async throws -> Bool {
        if let position = reader.parser.position {
            self.request.headers[.lastEventID] = position.isEmpty ? nil : position
        }
        report(.connecting)
        // A task keeps its deepest stack for life, so the pipeline runs on one that ends.
        let (transport, request): (any Transport, Request) = (transport, request)
        async let reply: Response = transport.send(request).successful(for: request)
        let response: Response = try await reply
        guard response.head.status != .noContent else { return false }
        if let expectedType, let type = response.head.headers.contentType, type != expectedType, !type.essence.isEmpty {
            throw StreamError.wrongContentType(type, from: response.head.target.peer)
        }
        chunks = response.body.makeAsyncIterator()
        plan.noteOpened()
        report(.open(response.head))
        return true
    }

    private func read() async throws -> Batch {
        if let chunk = try await chunks?.next() { return chunk.withUnsafeBytes { reader.read($0) } }
        var last: Batch = try reader.finish()
        if !plan.reconnects { last.end = last.end ?? reader.endWithoutMarker }
        hasDrained = true
        return last
    }

    /// Throws the cause if the plan gives up.
    private func waitToReconnect(after error: (any Error)?) async throws {
        (chunks, hasDrained, reader.parser) = (nil, false, reader.parser.restarted())
        let cause: any Error =
            error ?? HTTPError.connectionLost("\(request.target.peer) ended the stream, and no tries are left.")
        guard let delay = plan.delay(after: cause, sending: request, asked: reader.parser.reconnectionTime) else {
            throw cause
        }
        report(.waiting(delay: delay, error: error))
        try await request.pause(for: delay, on: clock)
    }
}
