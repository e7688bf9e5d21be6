import RunnelCore

/// Drives a stream through one connection after another. It acts only while its reader waits, so it needs no task.
final class ConnectionSource: BatchSource {
    private var request: Request
    private let transport: any Transport
    private var reader: StreamReader
    private let expectedType: MediaType?
    private let reconnects: Bool
    private var call: Call
    private let report: @Sendable (StreamState) -> Void
    private var chunks: ResponseBody.AsyncIterator?
    /// The connection ended cleanly, and its last elements have been handed over.
    private var hasDrained: Bool = false

    init(
        _ request: Request, transport: any Transport, clock: any Clock<Duration>, reader: StreamReader,
        expectedType: MediaType?, reconnects: Bool, options: StreamOptions
    ) {
        var request = request
        request.options.purpose = .stream
        request.options.callerRetries = true
        call = Call(
            connecting: &request, reconnects: reconnects, policy: options.retry, fallback: options.defaultRetry,
            clock: clock)
        self.request = request
        self.transport = transport
        self.reader = reader
        self.expectedType = expectedType
        self.reconnects = reconnects
        report = options.onStateChange ?? { _ in }
    }

    deinit { report(.closed) }

    func next() async throws -> Batch? {
        if hasDrained { try await waitToReconnect(after: nil) }
        while true {
            do {
                if chunks == nil, try await !connect() {
                    var last = Batch()
                    last.end = reader.endWithoutMarker
                    return last
                }
                let batch = try await read()
                if !batch.entries.isEmpty { call.recordProgress() }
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
        let transport = transport
        let request = request
        async let reply = transport.send(request).successful(for: request)
        let response = try await reply
        guard response.head.status != .noContent else { return false }
        if let expectedType, let type = response.head.headers.contentType, type != expectedType, !type.essence.isEmpty {
            throw StreamError.wrongContentType(type, from: response.head.target.peer)
        }
        chunks = response.body.makeAsyncIterator()
        call.recordOpen()
        report(.open(response.head))
        return true
    }

    private func read() async throws -> Batch {
        if let chunk = try await chunks?.next() { return chunk.withUnsafeBytes { reader.read($0) } }
        var last = try reader.finish()
        if !reconnects { last.end = last.end ?? reader.endWithoutMarker }
        hasDrained = true
        return last
    }

    /// `error` is `nil` after a clean end. Throws if the call allows no further connection.
    private func waitToReconnect(after error: (any Error)?) async throws {
        chunks = nil
        hasDrained = false
        reader.parser = reader.parser.restarted()
        call.reconnectionTime = reader.parser.reconnectionTime
        let cause = error ?? HTTPError.connectionLost("\(request.target.peer) ended the stream, and no tries are left.")
        try await call.waitToRetry(after: cause, sending: request) { report(.waiting(delay: $0, error: error)) }
    }
}
