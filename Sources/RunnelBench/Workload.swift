import RunnelCore
import RunnelStreaming
import RunnelWebSocket

#if os(Linux)
import RunnelCurl
#endif

/// What each worker of a benchmark does.
struct Workload: Sendable {
    private let kind: Benchmark.Kind
    private let client: Client
    private var request: Request
    private let message: WebSocketMessage
    private let messageSize: Int
    /// Thread hops would be much of a small exchange's time. But many requests at once need more than one core.
    private let prefersEventLoop: Bool

    init(_ benchmark: Benchmark, client: Client) throws {
        (kind, self.client, request) = (benchmark.kind, client, benchmark.request)
        prefersEventLoop = kind == .ws || (kind == .http && benchmark.connections <= 1)
        messageSize = kind == .ws ? max(0, benchmark.size ?? 64) : 0
        guard messageSize <= WebSocketOptions().maxMessageSize else {
            throw HTTPError.invalidRequest("A message may have \(WebSocketOptions().maxMessageSize.asSize) at most.")
        }
        message = .text(String(repeating: "x", count: messageSize))
        request.options.purpose = kind == .download || kind == .upload ? .transfer : .stream
        request.options.callerRetries = true
        request.options.allowsReplays = false
        if kind == .download { request.options.decompresses = false }
        if kind == .upload, request.body == nil {
            let size: Int = max(0, benchmark.size ?? 16 << 20)
            let block: Data = (0..<32 << 10).map { _ in UInt64.random(in: 0...UInt64.max) }.withUnsafeBytes { Data($0) }
            request.body = RequestBody(length: Int64(size), contentType: .binary) {
                RepeatingSource(block: block, remaining: size)
            }
            if request.method == .get { request.method = .put }
        }
    }

    func run(as worker: Int, recorder: Recorder) async {
        #if os(Linux)
        // An engine that cannot start says so in each operation.
        if prefersEventLoop, let engine = client.transport as? CurlTransport,
            (try? await engine.onEventLoop { await repeatOperation(as: worker, recorder: recorder) }) != nil
        {
            return
        }
        #endif
        await repeatOperation(as: worker, recorder: recorder)
    }

    private func repeatOperation(as worker: Int, recorder: Recorder) async {
        var socket: (any WebSocket)?
        while await recorder.begin(worker) {
            do {
                switch kind {
                case .sse: try await readEvents(worker, recorder)
                case .ws: try await roundTrip(worker, recorder, over: &socket)
                default: try await exchange(worker, recorder)
                }
                recorder.end(worker, error: nil)
            } catch {
                socket = nil
                if !Task.isCancelled { recorder.end(worker, error: error) }
            }
        }
        try? await socket?.close()
    }

    private func exchange(_ worker: Int, _ recorder: Recorder) async throws {
        var request: Request = request
        if kind == .upload {
            request.body = request.body?.wrapped { ObservedSource($0) { recorder.add(worker, bytes: $0) } }
        }
        for try await chunk in try await client.bytes(for: request).bytes where kind != .upload {
            recorder.add(worker, bytes: chunk.count)
        }
    }

    private func readEvents(_ worker: Int, _ recorder: Recorder) async throws {
        var counting: Client = client
        counting.middleware.append(ByteCounter { recorder.add(worker, bytes: $0) })
        let batches: Batches = counting.events(for: request, options: StreamOptions(reconnects: false))
            .makeBatches()
        while let batch = try await batches.next() { recorder.add(worker, events: batch.entries.count) }
    }

    private func roundTrip(_ worker: Int, _ recorder: Recorder, over socket: inout (any WebSocket)?) async throws {
        if socket == nil {
            var options: WebSocketOptions = WebSocketOptions()
            (options.compresses, options.pingInterval) = (false, .never)
            socket = try await client.openWebSocket(request, options: options)
            recorder.restartClock(worker)
        }
        try await socket?.send(message)
        guard let answer = try await socket?.receive() else {
            throw HTTPError.connectionLost("The server closed the WebSocket instead of answering.")
        }
        recorder.add(worker, bytes: answer.size)
    }
}

private struct RepeatingSource: ChunkSource {
    let block: Data
    var remaining: Int

    mutating func next() -> Data? {
        defer { remaining -= min(remaining, block.count) }
        return remaining > 0 ? block.prefix(remaining) : nil
    }
}

private struct ByteCounter: Middleware {
    let stage: MiddlewareStage = .call
    let count: @Sendable (Int) -> Void

    func intercept(_ request: Request, next: Next) async throws -> Response {
        var response: Response = try await next(request)
        response.body = ResponseBody(source: ObservedSource(response.body.makeAsyncIterator(), observe: count))
        return response
    }
}
