import RunnelCore
import RunnelQuery

/// Makes the body of each request of a chat benchmark.
struct ChatBodies: Sendable {
    private static let wordLimit: Int = 1_000_000
    /// Common words, which most tokenizers take as one token each.
    private static let words: [String] = """
        river stone light house water field night morning winter summer garden bridge window market letter story music paper \
        table street train island forest mountain village city school teacher doctor friend child bird horse fish tree cloud \
        rain wind fire glass bread milk salt green blue small large quiet early late open warm cold walk read write carry \
        build find keep bring hold turn watch follow over under near with from after before and the of
        """.pieces(between: " ")

    private let conversations: [JSONNode]
    private let promptWords: Int
    private let seed: Int
    /// All members but `messages`, unless the caller has given that too.
    private let members: [JSONNode.Member]

    /// `extras` is a JSON object whose members replace those of the same name.
    init(_ options: ChatOptions, for api: ChatAPI, extras: Data?, seed: Int?) throws {
        guard (1...Self.wordLimit).contains(options.promptWords) else {
            throw HTTPError.invalidRequest("A generated prompt has from 1 to \(Self.wordLimit) words.")
        }
        let given = try extras.map(Self.members) ?? []
        var replaced = Set(given.map(\.name))
        // OpenAI's newer models refuse the older name.
        if replaced.contains("max_completion_tokens") { replaced.insert("max_tokens") }
        let own = (options.model.map { [("model", JSONNode($0))] } ?? []) + api.members(maxTokens: options.maxTokens)
        members = own.filter { !replaced.contains($0.name) } + given
        conversations =
            options.conversations.isEmpty
            ? options.prompts.map(Self.conversation) : options.conversations.map { .written($0) }
        promptWords = options.promptWords
        var random = SeededRandom(seed: seed ?? .random(in: 0...Int.max))
        self.seed = Int(truncatingIfNeeded: random.next())
    }

    func body(number: Int) -> Data {
        guard !members.contains(where: { $0.name == "messages" }) else { return Data(JSONNode.object(members).bytes) }
        let messages =
            conversations.isEmpty
            ? Self.conversation(prompt(number: number)) : conversations[number % conversations.count]
        return Data(JSONNode.object(members + [("messages", messages)]).bytes)
    }

    static func conversation(_ prompt: String) -> JSONNode {
        .array([["role": JSONNode("user"), "content": JSONNode(prompt)]])
    }

    /// Its first word is a random number, so that no two prompts share a prefix worth caching.
    private func prompt(number: Int) -> String {
        var random = SeededRandom(seed: seed ^ number)
        var text = String(random.next() >> 24, radix: 36)
        for _ in 1..<promptWords {
            text += " "
            text += Self.words[Int(random.next() % UInt64(Self.words.count))]
        }
        return text
    }

    private static func members(of object: Data) throws -> [JSONNode.Member] {
        try TextFile.decode(object, name: "the extra members for a chat").withBytes { bytes in
            guard let json = JSONView(UnsafeRawBufferPointer(bytes)), json.kind == .object else {
                throw HTTPError.invalidRequest(
                    "The extra members for a chat are not a valid JSON object, such as {\"temperature\": 0}.")
            }
            return json.members.map { ($0.name.string ?? "", JSONNode($0.value)) }
        }
    }
}
