import RunnelCore
import RunnelQuery
import RunnelStreaming

/// A streaming chat API: how it is asked, and how its answer ends.
enum ChatAPI: Sendable {
    case openAI, anthropic, ollama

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
}
