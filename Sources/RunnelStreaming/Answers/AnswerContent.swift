import RunnelQuery

/// Whether an answer has had text or a tool call. Reasoning is neither.
struct AnswerContent: Sendable {
    private(set) var hasText: Bool = false
    private(set) var hasToolCall: Bool = false

    /// Words for what has come; `nil` if nothing has.
    var name: String? { hasText ? "text" : hasToolCall ? "a tool call" : nil }

    mutating func read(_ json: JSONView, members: AnswerMembers) {
        guard !hasText else { return }
        for choice in members.choices.elements {
            note(text: choice["text"])
            for message in [choice["delta"], choice["message"]] { read(chat: message) }
        }
        for candidate in members.candidates.elements {
            for part in candidate["content"]["parts"].elements {
                if !part["thought"].isTruthy { note(text: part["text"]) }
                if part["functionCall"].isTruthy { hasToolCall = true }
            }
        }
        switch members.type {
        case "content_block_delta": note(text: members.delta["text"])
        case "content_block_start": read(block: json["content_block"])
        case "response.output_text.delta": note(text: members.delta)
        case "response.output_item.added", "response.output_item.done": read(block: json["item"])
        default: break
        }
        if members.tokensPredicted.kind == .number { note(text: json["content"]) }
        guard members.done.kind != .null else { return }
        note(text: json["response"])
        read(chat: json["message"])
    }

    private mutating func read(chat message: JSONView) {
        note(text: message["content"])
        for part in message["content"].elements { read(block: part) }
        if message["tool_calls"].hasElements || message["function_call"].isTruthy { hasToolCall = true }
    }

    private mutating func read(block: JSONView) {
        let type = block["type"].string ?? ""
        if type == "text" { note(text: block["text"]) }
        if type == "tool_use" || type.hasSuffix("_call") { hasToolCall = true }
    }

    private mutating func note(text: JSONView) {
        if text.hasText { hasText = true }
    }
}
