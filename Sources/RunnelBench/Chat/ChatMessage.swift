import RunnelQuery

/// One message of a conversation.
enum ChatMessage: Sendable {
    case text(role: String, String)
    /// One with more than a role and a text, as a file has it.
    case other(JSONNode)

    static func user(_ text: String) -> ChatMessage { .text(role: "user", text) }

    init(_ json: JSONView) {
        let isPlain = json.members.allSatisfy { $0.name.isString("role") || $0.name.isString("content") }
        guard isPlain, let role = json["role"].string, let text = json["content"].string else {
            self = .other(JSONNode(json))
            return
        }
        self = .text(role: role, text)
    }

    var text: String? { if case .text(_, let text) = self { text } else { nil } }

    var node: JSONNode {
        switch self {
        case .text(let role, let text): ["role": JSONNode(role), "content": JSONNode(text)]
        case .other(let node): node
        }
    }
}

extension [ChatMessage] {
    /// These messages with `prefix` before all of their text.
    func starting(with prefix: String) -> [ChatMessage] {
        guard case .text(let role, let text) = first else { return [.user(prefix)] + self }
        return [.text(role: role, prefix + " " + text)] + dropFirst()
    }
}
