import RunnelQuery

/// What one request asks a model.
struct Conversation: Sendable {
    let messages: JSONNode
    /// The other members of its line in a file.
    private(set) var members: [JSONNode.Member] = []

    init(prompt: String) { messages = Self.messages(asking: prompt) }

    init(line: JSONView) throws {
        let given = line["messages"].kind == .array ? JSONNode(line["messages"]) : nil
        guard let messages = given ?? line["prompt"].string.map(Self.messages) else {
            throw LoadFile.BadLine("has neither \"prompt\" nor \"messages\"")
        }
        self.messages = messages
        // Data sets write null for what a row lacks.
        for (key, value) in line.members where value.kind != .null {
            guard let name = key.string, name != "messages", name != "prompt" else { continue }
            members.append((name, JSONNode(unpacking: value)))
        }
    }

    private static func messages(asking prompt: String) -> JSONNode {
        .array([["role": JSONNode("user"), "content": JSONNode(prompt)]])
    }
}
