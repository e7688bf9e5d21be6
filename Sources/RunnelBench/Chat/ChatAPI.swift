import RunnelCore
import RunnelQuery
import RunnelStreaming

/// A streaming chat API: how it is asked, and where its messages have their content and their counts of tokens.
enum ChatAPI: Sendable {
    case openAI, anthropic, ollama

    /// What one message of an answer says.
    struct Reading {
        var hasContent: Bool = false
        var hasReasoning: Bool = false
        var hasReachedLimit: Bool = false
        var usage: Usage = Usage()
    }

    /// The server's counts of tokens.
    struct Usage {
        var input: Int?
        /// Those of the input that a cache has served.
        var cached: Int?
        var output: Int?
        /// Those of the output that were reasoning.
        var reasoning: Int?

        mutating func update(from later: Usage) {
            input = later.input ?? input
            cached = later.cached ?? cached
            output = later.output ?? output
            reasoning = later.reasoning ?? reasoning
        }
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

    /// A member of a prompt's line as this API takes it; `nil` if it has no such member, and might refuse it.
    func accepting(_ member: JSONNode.Member) -> JSONNode.Member? {
        if self == .ollama, member.name == "max_tokens" { return ("options", ["num_predict": member.value]) }
        return Self.optionalMembers[self]?.contains(member.name) == true ? member : nil
    }

    /// OpenAI's include those that vLLM, SGLang and llama.cpp have added.
    private static let optionalMembers: [ChatAPI: Set<String>] = [
        .openAI: [
            "model", "max_tokens", "max_completion_tokens", "tools", "tool_choice", "parallel_tool_calls", "functions",
            "function_call", "response_format", "temperature", "top_p", "stop", "seed", "n", "frequency_penalty",
            "presence_penalty", "logit_bias", "logprobs", "top_logprobs", "reasoning_effort", "verbosity", "prediction",
            "service_tier", "prompt_cache_key", "user", "top_k", "min_p", "min_tokens", "ignore_eos",
            "repetition_penalty", "chat_template_kwargs",
        ],
        .anthropic: [
            "model", "max_tokens", "system", "tools", "tool_choice", "thinking", "temperature", "top_p", "top_k",
            "stop_sequences", "service_tier",
        ],
        .ollama: ["model", "tools", "format", "options", "think", "keep_alive"],
    ]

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
        for (name, value) in chunk.members where value.kind != .null {
            if name.isString("choices") {
                for choice in value.elements { read(choice: choice, into: &reading) }
            } else if name.isString("usage") {
                // The second name is DeepSeek's.
                let cached =
                    value["prompt_tokens_details"]["cached_tokens"].count ?? value["prompt_cache_hit_tokens"].count
                // The second place is SGLang's.
                let reasoning =
                    value["completion_tokens_details"]["reasoning_tokens"].count ?? value["reasoning_tokens"].count
                reading.usage = Usage(
                    input: value["prompt_tokens"].count, cached: cached, output: value["completion_tokens"].count,
                    reasoning: reasoning)
            }
        }
        return reading
    }

    private static func read(choice: JSONView, into reading: inout Reading) {
        if choice["finish_reason"].isString("length") { reading.hasReachedLimit = true }
        for (name, value) in choice["delta"].members {
            if name.isString("content") || name.isString("refusal") {
                // Mistral's is a list of parts, whose `thinking` is such a list again.
                if value.hasText || value.hasTextPart { reading.hasContent = true }
                if value.elements.contains(where: { $0["thinking"].hasText || $0["thinking"].hasTextPart }) {
                    reading.hasReasoning = true
                }
            } else if name.isString("reasoning_content") || name.isString("reasoning") {
                if value.hasText { reading.hasReasoning = true }
            } else if name.isString("tool_calls") {
                if value.elements.contains(where: { $0["function"]["arguments"].hasText }) { reading.hasContent = true }
            }
        }
        if reading.hasReasoning { reading.hasContent = true }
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
        let cached = usage["cache_read_input_tokens"].count
        // Its `input_tokens` leaves out what the prompt cache has served or stored.
        let input = usage["input_tokens"].count.map {
            $0 + (cached ?? 0) + (usage["cache_creation_input_tokens"].count ?? 0)
        }
        return Reading(
            usage: Usage(input: input, cached: cached, output: isStart ? nil : usage["output_tokens"].count))
    }

    private static func readOllama(_ line: JSONView) -> Reading {
        let message = line["message"]
        let hasContent = message["content"].hasText || message["thinking"].hasText || message["tool_calls"][0].isTruthy
        guard let output = line["eval_count"].count else { return Reading(hasContent: hasContent) }
        // It leaves out a count of zero.
        return Reading(
            hasContent: hasContent, usage: Usage(input: line["prompt_eval_count"].count ?? 0, output: output))
    }
}

extension JSONView {
    fileprivate var hasText: Bool { kind == .string && text.count > 2 }
    fileprivate var hasTextPart: Bool { elements.contains { $0["text"].hasText } }

    /// A count of tokens, if it is one that can be added up safely.
    fileprivate var count: Int? { number.flatMap { UInt32(exactly: $0) }.map(Int.init) }
}
