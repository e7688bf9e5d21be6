import RunnelQuery

/// Whether an answer has had text or a tool call. Reasoning is neither.
struct AnswerContent: Sendable {
    private(set) var hasText: Bool = false
    private(set) var hasToolCall: Bool = false

    /// Words for what has come; `nil` if nothing has.
    var name: String? { hasText ? "text" : hasToolCall ? "a tool call" : nil }

    mutating func read(_ json: JSONView, members: AnswerMembers) {
        guard !hasText else { return }
        AnswerReader(json, members: members).forEachPiece { piece, _ in
            switch piece {
            case .text: hasText = true
            case .call, .serverCall: hasToolCall = true
            default: break
            }
        }
    }
}
