import RunnelQuery

/// One thing that a message of a model's answer says. Its JSON is lent.
package enum AnswerPiece {
    /// What a message says of a tool call. Whatever it leaves out is null.
    package struct Call {
        /// How the API's later messages refer to it; null if they do not.
        var key: JSONView = .null
        var id: JSONView = .null
        var name: JSONView = .null
        /// A string with more of their JSON, or else all of them as a value.
        var arguments: JSONView = .null
        /// Whether that string is all of them too.
        var isWhole: Bool = false

        /// Whether it brings more of the arguments, and does not only sum them up.
        package var hasNewArguments: Bool { !isWhole && (arguments.hasText || arguments.kind == .object) }
    }

    /// The message is of an API that Runnel knows, and may name its model.
    case api(model: JSONView)
    case text(JSONView)
    case reasoning(JSONView)
    /// The caller is to call a tool.
    case call(Call)
    /// The server has called one of its own, whose arguments may follow under this key.
    case serverCall(key: JSONView)
    case finish(reason: JSONView)
    case usage(TokenCounts)
}

/// A server's counts of tokens, each `nil` if it has not said.
package struct TokenCounts: Sendable {
    package var input: Int?
    /// Those of the input that a cache has served.
    package var cached: Int?
    package var output: Int?
    /// Those of the output that were reasoning.
    package var reasoning: Int?

    package mutating func update(from later: TokenCounts) {
        input = later.input ?? input
        cached = later.cached ?? cached
        output = later.output ?? output
        reasoning = later.reasoning ?? reasoning
    }

    package static let unknown = TokenCounts()
}
