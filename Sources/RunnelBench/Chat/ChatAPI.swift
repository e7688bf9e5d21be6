import RunnelCore
import RunnelQuery
import RunnelStreaming

/// A streaming chat API: how it is asked, and how its answer ends.
enum ChatAPI: Sendable {
    case openAI, completions, responses, anthropic, ollama, ollamaGenerate

    /// The members of a prompt's record that limit its answer.
    static let limitMembers: [String] = ["max_tokens", "max_completion_tokens", "max_output_tokens", "ignore_eos"]

    /// The first that fits counts.
    private static let pathEndings: KeyValuePairs<String, ChatAPI> = [
        "/chat/completions": .openAI, "/completions": .completions, "/responses": .responses, "/messages": .anthropic,
        "/api/chat": .ollama, "/api/generate": .ollamaGenerate,
    ]

    init(path: String) {
        let path = path.hasSuffix("/") ? path.dropLast() : path[...]
        self = Self.pathEndings.first { path.hasSuffix($0.key) }?.value ?? .openAI
    }

    // MARK: Asking

    var headers: Headers { self == .anthropic ? ["anthropic-version": "2023-06-01"] : [:] }

    /// The others take one text.
    var takesMessages: Bool { self != .completions && self != .ollamaGenerate }

    /// The members of a request besides the model and the prompt. With `isFixed`, the answer should reach the limit.
    func members(limit: Int, isFixed: Bool) -> [JSONNode.Member] {
        var members: [JSONNode.Member] = [("stream", JSONNode(true))]
        if ending == .openAIChat { members.append(("stream_options", ["include_usage": JSONNode(true)])) }
        members.append(member(limit: JSONNode(limit)))
        if isFixed, ending == .openAIChat || self == .responses { members.append(("ignore_eos", JSONNode(true))) }
        return members
    }

    func member(for messages: [ChatMessage]) -> JSONNode.Member {
        guard takesMessages else { return ("prompt", JSONNode(messages.compactMap(\.text).joined(separator: "\n\n"))) }
        return (self == .responses ? "input" : "messages", .array(messages.map(\.node)))
    }

    /// A member of a prompt's line as this API takes it; `nil` if it has no such member, and might refuse it.
    func accepting(_ given: JSONNode.Member) -> JSONNode.Member? {
        if given.name == "max_tokens" { return member(limit: given.value) }
        return optionalMembers.contains(given.name) ? given : nil
    }

    func member(limit: JSONNode) -> JSONNode.Member {
        switch self {
        case .openAI, .completions, .anthropic: ("max_tokens", limit)
        case .responses: ("max_output_tokens", limit)
        case .ollama, .ollamaGenerate: ("options", ["num_predict": limit])
        }
    }

    private var optionalMembers: [String] {
        switch self {
        case .openAI:
            Self.samplingMembers + [
                "max_completion_tokens", "tools", "tool_choice", "parallel_tool_calls", "functions", "function_call",
                "response_format", "top_logprobs", "reasoning_effort", "verbosity", "prediction", "service_tier",
                "prompt_cache_key", "chat_template_kwargs",
            ]
        case .completions:
            Self.samplingMembers + ["suffix", "echo", "best_of"]
        case .responses:
            [
                "model", "max_output_tokens", "instructions", "tools", "tool_choice", "parallel_tool_calls",
                "reasoning", "text", "temperature", "top_p", "service_tier", "prompt_cache_key", "user", "ignore_eos",
            ]
        case .anthropic:
            [
                "model", "system", "tools", "tool_choice", "thinking", "temperature", "top_p", "top_k",
                "stop_sequences", "service_tier",
            ]
        case .ollama:
            ["model", "tools", "format", "options", "think", "keep_alive"]
        case .ollamaGenerate:
            ["model", "system", "suffix", "raw", "format", "options", "think", "keep_alive"]
        }
    }

    /// OpenAI's, with those that vLLM, SGLang and llama.cpp have added.
    private static let samplingMembers: [String] = [
        "model", "temperature", "top_p", "stop", "seed", "n", "frequency_penalty", "presence_penalty", "logit_bias",
        "logprobs", "user", "top_k", "min_p", "min_tokens", "ignore_eos", "repetition_penalty",
    ]

    // MARK: Reading

    var format: StreamFormat { ending == .ollama ? .lines : .events }

    var ending: AnswerCheck.API {
        switch self {
        case .openAI, .completions: .openAIChat
        case .responses: .openAIResponses
        case .anthropic: .anthropic
        case .ollama, .ollamaGenerate: .ollama
        }
    }

    /// What nothing follows. OpenAI's `finish_reason` is not that, since the usage comes after it.
    var endMarkers: [EndMarker] { self == .anthropic ? [.event("message_stop", isRequired: false)] : [.done] }
}
