import RunnelCore
import RunnelQuery
import RunnelStreaming

/// A streaming chat API: how it is asked, and where its messages have their content and their counts of tokens.
enum ChatAPI: Sendable {
    case openAI, anthropic, ollama

    /// What one message of an answer says.
    struct Reading {
        var hasContent: Bool = false
        var inputTokens: Int?
        var outputTokens: Int?
    }

    init(path: String) {
        let path = path.hasSuffix("/") ? path.dropLast() : path[...]
        if path.hasSuffix("/api/chat") {
            self = .ollama
        } else {
            self = path.hasSuffix("/messages") ? .anthropic : .openAI
        }
    }

    // MARK: Asking

    var headers: Headers { self == .anthropic ? ["anthropic-version": "2023-06-01"] : [:] }

    /// The members of a request besides `model` and `messages`.
    func members(maxTokens: Int) -> [JSONNode.Member] {
        let stream: JSONNode.Member = ("stream", JSONNode(true))
        let limit = JSONNode(maxTokens)
        switch self {
        case .openAI: return [stream, ("stream_options", ["include_usage": JSONNode(true)]), ("max_tokens", limit)]
        case .anthropic: return [stream, ("max_tokens", limit)]
        case .ollama: return [stream, ("options", ["num_predict": limit])]
        }
    }

    // MARK: Reading

    var format: StreamFormat { self == .ollama ? .lines : .events }

    var ending: AnswerCheck.API {
        switch self {
        case .openAI: .openAIChat
        case .anthropic: .anthropic
        case .ollama: .ollama
        }
    }

    /// What nothing follows. OpenAI's `finish_reason` is not that, since the usage comes after it.
    var endMarkers: [EndMarker] { self == .anthropic ? [.event("message_stop", isRequired: false)] : [.done] }

    func read(_ message: JSONView) -> Reading {
        switch self {
        case .openAI: Self.readOpenAI(message)
        case .anthropic: Self.readAnthropic(message)
        case .ollama: Self.readOllama(message)
        }
    }

    private static func readOpenAI(_ chunk: JSONView) -> Reading {
        var reading = Reading()
        for (name, value) in chunk.members {
            if name.isString("choices") {
                reading.hasContent = value.elements.contains { hasContent(delta: $0["delta"]) }
            } else if name.isString("usage") {
                reading.inputTokens = value["prompt_tokens"].count
                reading.outputTokens = value["completion_tokens"].count
            }
        }
        return reading
    }

    private static func hasContent(delta: JSONView) -> Bool {
        delta.members.contains { name, value in
            if name.isString("tool_calls") { return value.elements.contains { $0["function"]["arguments"].hasText } }
            return value.hasText
                && (name.isString("content") || name.isString("reasoning_content") || name.isString("reasoning")
                    || name.isString("refusal"))
        }
    }

    private static func readAnthropic(_ event: JSONView) -> Reading {
        let type = event["type"]
        if type.isString("content_block_delta") {
            let delta = event["delta"]
            return Reading(
                hasContent: delta["text"].hasText || delta["thinking"].hasText || delta["partial_json"].hasText)
        }
        let isStart = type.isString("message_start")
        let usage = isStart ? event["message"]["usage"] : event["usage"]
        // Its `input_tokens` leaves out what the prompt cache has served or stored.
        let cached = (usage["cache_read_input_tokens"].count ?? 0) + (usage["cache_creation_input_tokens"].count ?? 0)
        return Reading(
            inputTokens: usage["input_tokens"].count.map { $0 + cached },
            outputTokens: isStart ? nil : usage["output_tokens"].count)
    }

    private static func readOllama(_ line: JSONView) -> Reading {
        let message = line["message"]
        let hasContent = message["content"].hasText || message["thinking"].hasText || message["tool_calls"][0].isTruthy
        guard let outputTokens = line["eval_count"].count else { return Reading(hasContent: hasContent) }
        // It leaves out a count of zero.
        return Reading(
            hasContent: hasContent, inputTokens: line["prompt_eval_count"].count ?? 0, outputTokens: outputTokens)
    }
}

extension JSONView {
    fileprivate var hasText: Bool { kind == .string && text.count > 2 }

    /// A count of tokens, if it is one that can be added up safely.
    fileprivate var count: Int? { number.flatMap { UInt32(exactly: $0) }.map(Int.init) }
}
