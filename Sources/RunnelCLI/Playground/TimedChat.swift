import RunnelKit
import RunnelQuery
import RunnelTesting

/// An answer in OpenAI's format whose timing is known, against which a benchmark can be checked.
struct TimedChat: Sequence, Sendable {
    static let path: String = "/v1/chat/completions"
    private static let bodyLimit: Int = 16 << 20

    /// It starts when the request has been read.
    private let stopwatch: Stopwatch = Stopwatch()
    private let timeToFirstToken: Duration
    private let tokensPerSecond: Double
    private let inputTokens: Int
    private let outputTokens: Int

    /// Reads a request's body, and passes on the reply to `finish`.
    static func handling(finish: @escaping (Reply) -> Reply) -> Handling {
        var body = Data()
        return .read {
            body += $0.prefix(bodyLimit - body.count)
        } reply: { request in
            let chat = body.withUnsafeBytes { JSONView($0).flatMap { TimedChat(request.query, body: $0) } }
            let advice = "POST a JSON object. ttft is a time up to 60, and tokens_per_second a number from 0.1 up.\n"
            return chat.map { finish(.chunks($0, headers: [.contentType: MediaType.eventStream.description])) }
                ?? .text(advice, status: .badRequest)
        }
    }

    /// Each word of the messages counts as one token.
    private init?(_ query: HeaderParameters, body: JSONView) {
        guard body.kind == .object, let first = Quantity.time(query["ttft"] ?? "100ms"),
            first <= PacedEvents.longestInterval,
            let rate = Double(query["tokens_per_second"] ?? "100"), rate >= 0.1
        else { return nil }
        timeToFirstToken = first
        tokensPerSecond = rate
        inputTokens = body["messages"].elements.reduce(0) {
            $0 + $1["content"].rawText.split(whereSeparator: \.isWhitespace).count
        }
        let limit = body["max_completion_tokens"].number ?? body["max_tokens"].number ?? 16
        outputTokens = Int(Swift.min(Swift.max(limit, 1), 1e9))
    }

    func makeIterator() -> some IteratorProtocol<Data> {
        (0...outputTokens).lazy.map { index in
            guard index < outputTokens else { return Data(ending.utf8) }
            block(
                for: timeToFirstToken + Duration(clampingSeconds: Double(index) / tokensPerSecond) - stopwatch.elapsed)
            return Data(Self.event(#""choices":[{"index":0,"delta":{"content":" word"}}]"#).utf8)
        }.makeIterator()
    }

    private var ending: String {
        Self.event(#""choices":[{"index":0,"delta":{},"finish_reason":"length"}]"#)
            + Self.event(
                #""choices":[],"usage":{"prompt_tokens":\#(inputTokens),"completion_tokens":\#(outputTokens)}"#)
            + "data: [DONE]\n\n"
    }

    private static func event(_ members: String) -> String {
        "data: {\"object\":\"chat.completion.chunk\",\(members)}\n\n"
    }
}

extension RecordedRequest {
    var query: HeaderParameters { HeaderParameters(target.cut(at: "?").after ?? "", separator: UInt8(ascii: "&")) }
}
