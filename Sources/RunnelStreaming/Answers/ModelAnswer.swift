import RunnelCore
import RunnelQuery

/// A language model's answer, put together from its stream. Of several choices, it is the one with the index 0.
public struct ModelAnswer: Equatable, Sendable {
    /// A tool that the model wants called.
    public struct ToolCall: Equatable, Sendable {
        /// What the call's result must quote; `nil` if the server gave nothing.
        public internal(set) var id: String?
        /// The tool's name.
        public internal(set) var name: String
        /// The arguments, as one line of JSON.
        public internal(set) var arguments: String
    }

    /// The server's counts of tokens.
    public struct Usage: Equatable, Sendable {
        /// Those of the prompt, cached or not.
        public let inputTokens: Int?
        /// Those of the answer, with its reasoning.
        public let outputTokens: Int?
    }

    /// The model that the server names.
    public internal(set) var model: String = ""
    /// The text, without the reasoning.
    public internal(set) var text: String = ""
    /// The reasoning, as far as it was streamed.
    public internal(set) var reasoning: String = ""
    /// The calls, in order.
    public internal(set) var toolCalls: [ToolCall] = []
    /// The server's own word for why the answer ended; empty if it gave none.
    public internal(set) var finishReason: String = ""
    /// `nil` if the server gave no counts.
    public internal(set) var usage: Usage?
    /// `false` if the feed's count or duration has stopped it first. It then has no tool calls.
    public internal(set) var isComplete: Bool = true

    /// The answer as one line of JSON, as `runnel sse --answer json` prints it.
    public var json: String {
        let calls: [JSONNode] = toolCalls.map {
            ["id": JSONNode($0.id), "name": JSONNode($0.name), "arguments": .written(Array($0.arguments.utf8))]
        }
        let counts: JSONNode? = usage.map {
            ["input_tokens": JSONNode($0.inputTokens), "output_tokens": JSONNode($0.outputTokens)]
        }
        let node: JSONNode = [
            "model": JSONNode(model), "text": JSONNode(text), "reasoning": JSONNode(reasoning),
            "tool_calls": .array(calls),
            "finish_reason": JSONNode(finishReason), "usage": counts ?? .null,
        ]
        return node.text
    }
}
