import RunnelCore
import RunnelQuery
import RunnelStreaming
import RunnelWebSocket

#if os(Linux)
import RunnelCurl
#endif

/// What each operation of a benchmark sends, and how its reply is read.
struct Workload: Sendable {
    let kind: Benchmark.Kind
    let client: Client
    /// With the client's base URL and options applied.
    private(set) var request: Request
    /// `nil` unless replies are streams.
    private(set) var streamFormat: StreamFormat?
    private(set) var chatAPI: ChatAPI?
    let message: WebSocketMessage
    let isReply: (@Sendable (WebSocketMessage) -> Bool)?
    #if os(Linux)
    /// `nil` unless the requests can bypass the pipeline.
    private(set) var direct: DirectRequests?
    #endif

    /// The body of the operation with this number, if that varies.
    private(set) var body: (@Sendable (Int) -> Data)?
    private var rules: FeedRules?
    private let endings: [JSONCondition]
    private let failures: [JSONCondition]

    init(_ benchmark: Benchmark, client: Client) async throws {
        kind = benchmark.kind
        self.client = client
        endings = benchmark.endings
        failures = benchmark.failures
        isReply = benchmark.isReply
        message = try benchmark.message ?? Self.message(ofSize: kind == .ws ? benchmark.size ?? 64 : 0)
        request = client.located(benchmark.request, for: kind == .download || kind == .upload ? .transfer : .stream)
        request.call.retrier = .nobody
        request.options.cachePolicy = nil
        try request.encodeBody()
        if !benchmark.bodies.isEmpty, kind == .http || kind == .sse {
            body = { [bodies = benchmark.bodies] in bodies[$0 % bodies.count] }
        }
        switch kind {
        case .sse: prepareStreams(.events, endingAt: benchmark.endMarkers)
        case .chat: try await prepareChat(benchmark)
        case .download: request.options.decompresses = false
        case .upload: prepareUpload(size: max(0, benchmark.size ?? 16 << 20))
        default: break
        }
        if body != nil { request.headers.fill(from: [.contentType: MediaType.json.description]) }
        request.headers.fill(from: streamFormat?.headers ?? [:])
        #if os(Linux)
        if [.http, .sse, .chat].contains(kind) { direct = await DirectRequests(for: request, by: client) }
        #endif
    }

    /// How many threads the engine has for the load.
    var threadCount: Int {
        #if os(Linux)
        (client.transport as? CurlTransport)?.eventLoopCount ?? 1
        #else
        1
        #endif
    }

    /// Whether the kernel's timers and timestamps can stand in for the client's clock.
    var usesRealTime: Bool { client.clock is ContinuousClock }

    func makeStream() -> PushedStream? { rules.map(PushedStream.init) }

    func inspect(_ message: FeedMessage) -> Inspection {
        var inspection = Inspection(message.isEndMarker ? .unwanted : .wanted)
        guard let json = message.json else { return inspection }
        if failures.contains(where: { $0.matches(json) }) { inspection.use = .failure }
        inspection.isLast = endings.contains { $0.matches(json) }
        return inspection
    }

    private mutating func prepareStreams(_ format: StreamFormat, endingAt markers: [EndMarker]) {
        var options = StreamOptions(until: markers)
        // A load is meant to run into its limit of tokens, whichever of its many bodies has set that.
        options.allowedFinishReasons = AnswerCheck.limitReasons
        var processing = ProcessingOptions()
        processing.expectsJSON = !endings.isEmpty || !failures.isEmpty
        processing.awaitsLast = !endings.isEmpty
        streamFormat = format
        rules = FeedRules(format, options: options, answering: request, processing: processing)
    }

    private mutating func prepareChat(_ benchmark: Benchmark) async throws {
        let api = ChatAPI(path: request.target.path)
        let extras = try await request.body.moveOut()?.collect(upTo: 64 << 20)
        let bodies = try ChatBodies(benchmark.chat, for: api, extras: extras, seed: benchmark.seed)
        body = { bodies.body(number: $0) }
        chatAPI = api
        request.headers.fill(from: api.headers)
        if request.method == .get { request.method = .post }
        prepareStreams(api.format, endingAt: api.endMarkers)
        rules?.expectedAPI = api.ending
    }

    private mutating func prepareUpload(size: Int) {
        guard request.body == nil else { return }
        let block = (0..<32 << 10).map { _ in UInt64.random(in: 0...UInt64.max) }.withUnsafeBytes { Data($0) }
        request.body = RequestBody(length: Int64(size), contentType: .binary) {
            RepeatingSource(block: block, remaining: size)
        }
        if request.method == .get { request.method = .put }
    }

    private static func message(ofSize size: Int) throws -> WebSocketMessage {
        let limit = WebSocketOptions().maxMessageSize
        guard size <= limit else { throw HTTPError.invalidRequest("A message may have \(limit.asSize) at most.") }
        return .text(String(repeating: "x", count: max(0, size)))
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
