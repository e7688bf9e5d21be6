import RunnelCore
import RunnelQuery

/// What a ``Benchmark/Kind/chat`` benchmark asks a language model.
///
/// The request's URL is the full endpoint. A path that ends in `/api/chat` gets Ollama's format, one that ends in `/messages`
/// gets Anthropic's, and any other gets OpenAI's chat completions. If the request has a body, that is a JSON object which
/// is merged into each request at every depth. A null in it removes a member (RFC 7396).
public struct ChatOptions: Sendable {
    /// Sent as `model`, if it is set.
    public var model: String?
    /// The prompts, which are used in turn. If there are none, each request gets a generated one.
    public var prompts: [String] = []
    /// The length of a generated prompt. Each starts differently, so that a server's prefix cache is not what is measured.
    public var promptWords: Int = 200
    /// The limit on each answer.
    public var maxTokens: Int = 128
    /// The longest time to the first token of a request that counts toward goodput.
    public var firstTokenGoal: Duration?
    /// The longest mean time for each later token of such a request.
    public var perTokenGoal: Duration?
    /// The longest time for the whole of such a request.
    public var latencyGoal: Duration?

    /// The prompts of a file, which take the place of ``prompts``.
    var conversations: [Conversation] = []

    /// Makes the default options.
    public init() {}

    /// Takes the prompts from a file. Each line is plain text, or a JSON object with `prompt` or `messages`.
    /// The object's other members are sent with it if the API has them, as with `max_tokens` or `tools`.
    ///
    /// - Throws: `FileError`, which calls the file `name`, with the number of the first bad line.
    public mutating func readPrompts(from file: Data, name: String) throws {
        let file = try LoadFile(file, name: name)
        conversations = try file.map { line in
            let start = line.utf8.lazy.filter { !$0.isBlank }
            guard !start.starts(with: "[{\"".utf8) else { throw file.notOneToALine }
            return start.starts(with: "{\"".utf8)
                ? try LoadFile.withObject(in: line, Conversation.init(line:)) : Conversation(prompt: line)
        }
    }

    /// Such as "model M, prompts of 200 words, up to 128 tokens, ttft within 500 ms".
    var summary: String {
        let count = conversations.isEmpty ? prompts.count : conversations.count
        let goals = [("ttft", firstTokenGoal), ("tpot", perTokenGoal), ("latency", latencyGoal)].map { name, goal in
            goal.map { "\(name) within \($0.asMilliseconds)" }
        }
        let parts = [
            model.map { "model \($0)" }, count > 0 ? "\(count) given prompts" : "prompts of \(promptWords) words",
            "up to \(maxTokens) tokens",
        ]
        return (parts + goals).compactMap { $0 }.joined(separator: ", ")
    }

    var hasGoals: Bool { firstTokenGoal != nil || perTokenGoal != nil || latencyGoal != nil }
}
