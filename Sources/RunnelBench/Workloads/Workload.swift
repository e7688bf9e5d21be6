import RunnelCore
import RunnelEngine
import RunnelStreaming
import RunnelWebSocket

/// What each operation of a benchmark sends, and how its reply is read.
final class Workload: Sendable {
    let benchmark: Benchmark
    let client: Client
    /// The benchmark's request, or those of its mix, with the client's base URL and options applied.
    let requests: [Request]
    /// What the report and the log call each of them.
    let names: [String]
    let chat: ChatTurns?
    /// For `feed`: what tells its messages apart.
    let marks: MarkCoder?
    /// The body of an operation, if that varies and is quick to make.
    let body: (@Sendable (Schedule.Slot) -> Data)?
    /// The body of an upload whose request had none.
    let generatedBody: Payload?

    private let order: MixOrder
    /// `nil` unless replies are streams.
    private let rules: FeedRules?
    let streamFormat: StreamFormat?

    init(_ benchmark: Benchmark, client: Client) async throws {
        let kind = benchmark.kind
        if case let limit = WebSocketOptions().maxMessageSize, kind == .ws, benchmark.size ?? 0 > limit {
            throw HTTPError.invalidRequest("A message may have \(limit.asSize) at most.")
        }
        var request = try Self.locate(
            kind == .feed ? benchmark.feed.publishing : benchmark.request, for: kind, by: client)
        let prompts = kind == .chat ? try await ChatWorkload(benchmark.chat, for: request, seed: benchmark.seed) : nil
        request = prompts?.request ?? request
        chat = prompts.map { ChatTurns($0, firstNumber: benchmark.firstNumber) }
        marks = kind == .feed ? MarkCoder() : nil
        streamFormat = kind == .sse ? .events : prompts?.api.format
        generatedBody = kind == .upload && request.body == nil ? Self.noise(size: benchmark.size ?? 16 << 20) : nil
        if let marks {
            let template = try MessageTemplate(benchmark.feed.body)
            body = { template.filled(with: marks.text(of: Mark(number: $0.number, due: $0.due ?? .zero))) }
            request.headers.fill(from: [.contentType: template.type.description])
        } else if !benchmark.bodies.isEmpty, benchmark.mix.isEmpty, kind == .http || kind == .sse {
            body = { [bodies = benchmark.bodies] in bodies[$0.number % bodies.count] }
        } else {
            body = nil
        }
        if let payload = generatedBody {
            request.body = RequestBody(length: Int64(payload.length), contentType: .binary) { PayloadSource(payload) }
            if request.method == .get { request.method = .put }
        }
        if body != nil { request.headers.fill(from: [.contentType: MediaType.json.description]) }
        request.headers.fill(from: streamFormat?.headers ?? [:])

        let mix = try Self.mix(of: benchmark, at: request.target, by: client)
        requests = mix.isEmpty ? [request] : mix.map(\.request)
        names = mix.isEmpty ? [request.nameInReports] : mix.map(\.name)
        order = MixOrder(weights: mix.isEmpty ? [1] : mix.map(\.weight))
        rules = Self.rules(of: benchmark, format: streamFormat, api: prompts?.api, answering: request)
        self.benchmark = benchmark
        self.client = client
    }

    var kind: Benchmark.Kind { benchmark.kind }

    /// Its origin and its limits stand for those of all.
    var request: Request { requests[0] }

    /// Whether the kernel's timers and timestamps can stand in for the client's clock.
    var usesRealTime: Bool { client.clock is ContinuousClock }

    /// Which of ``requests`` the operation with this number sends.
    func entry(ofOperation number: Int) -> Int { order.index(ofOperation: number) }

    func makeStream() -> PushedStream? { rules.map(PushedStream.init) }

    func inspect(_ message: FeedMessage) -> Inspection {
        var inspection = Inspection(message.isEndMarker ? .unwanted : .wanted)
        guard let json = message.json else { return inspection }
        if benchmark.isFailure?(json) == true { inspection.use = .failure }
        inspection.isLast = benchmark.isLast?(json) == true
        return inspection
    }

    private static func locate(_ given: Request, for kind: Benchmark.Kind, by client: Client) throws -> Request {
        var request = client.located(given, for: kind == .download || kind == .upload ? .transfer : .stream)
        request.call.retrier = .nobody
        request.call.refusesSignInPage = true
        request.options.cachePolicy = nil
        if kind == .download { request.options.decompresses = false }
        try request.encodeBody()
        return request
    }

    private static func mix(of benchmark: Benchmark, at target: Target, by client: Client) throws -> [WeightedRequest] {
        guard benchmark.kind == .http, !benchmark.mix.isEmpty else { return [] }
        let weights = benchmark.mix.map(\.weight)
        guard weights.allSatisfy({ $0 >= 0 && $0.isFinite }), weights.contains(where: { $0 > 0 }) else {
            throw HTTPError.invalidRequest("The weights of a mix must be numbers from 0 up, and not all 0.")
        }
        return try benchmark.mix.map { entry in
            let request = try locate(entry.request, for: .http, by: client)
            guard request.target.origin == target.origin else {
                throw HTTPError.invalidRequest("\(request) is in a mix for another origin, \(target.peer).")
            }
            return WeightedRequest(request, name: entry.name, weight: entry.weight)
        }
    }

    private static func rules(of benchmark: Benchmark, format: StreamFormat?, api: ChatAPI?, answering request: Request)
        -> FeedRules?
    {
        guard let format else { return nil }
        var options = StreamOptions(until: api?.endMarkers ?? benchmark.endMarkers)
        // A load is meant to run into its limit of tokens, whichever of its many bodies has set that.
        options.allowedFinishReasons = AnswerCheck.limitReasons
        var processing = ProcessingOptions()
        processing.expectsJSON = benchmark.isLast != nil || benchmark.isFailure != nil
        processing.awaitsLast = benchmark.isLast != nil
        var rules = FeedRules(format, options: options, answering: request, processing: processing)
        rules.expectedAPI = api?.ending
        return rules
    }

    /// Bytes that do not compress.
    private static func noise(size: Int) -> Payload {
        let block = (0..<32 << 10).map { _ in UInt64.random(in: 0...UInt64.max) }.withUnsafeBytes(Array.init)
        return Payload(repeating: block, length: max(0, size))
    }
}

private struct PayloadSource: ChunkSource {
    private let payload: Payload
    private var offset: Int = 0

    init(_ payload: Payload) { self.payload = payload }

    mutating func next() -> Data? {
        let piece = payload.piece(at: offset, limit: .max)
        offset += piece.count
        return piece.isEmpty ? nil : Data(piece)
    }
}
