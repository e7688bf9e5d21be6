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

    private let options: ChatOptions
    private let api: ChatAPI
    private let conversations: [Conversation]
    private let seed: Int
    private let extras: JSONNode

    /// `extras` is a JSON object, which is merged into each body.
    init(_ options: ChatOptions, for api: ChatAPI, extras: Data?, seed: Int?) throws {
        guard (1...Self.wordLimit).contains(options.promptWords) else {
            throw HTTPError.invalidRequest("A generated prompt has from 1 to \(Self.wordLimit) words.")
        }
        self.options = options
        self.api = api
        self.extras = try extras.map(Self.patch) ?? [:]
        conversations = options.conversations.isEmpty ? options.prompts.map(Conversation.init) : options.conversations
        var random = SeededRandom(seed: seed ?? .random(in: 0...Int.max))
        self.seed = Int(truncatingIfNeeded: random.next())
    }

    func body(number: Int) -> Data {
        let conversation =
            conversations.isEmpty
            ? Conversation(prompt: prompt(number: number)) : conversations[number % conversations.count]
        let model: [JSONNode.Member] = options.model.map { [("model", JSONNode($0))] } ?? []
        var body = JSONNode.object(
            model + api.members(maxTokens: options.maxTokens) + [("messages", conversation.messages)])
        // A data set's `model` only says who gave its answers.
        let own = conversation.members.filter { $0.name != "model" || model.isEmpty }.compactMap(api.accepting)
        for (patch, isOwn) in [(.object(own), true), (extras, false)] where !patch.members.isEmpty {
            // OpenAI's newer models refuse the older name.
            if patch.members.contains(where: { $0.name == "max_completion_tokens" && !$0.value.isNull }) {
                body = body.patched(by: ["max_tokens": .null])
            }
            body = body.patched(by: patch, copyingNew: isOwn)
        }
        return Data(body.bytes)
    }

    /// Its first word is a random number, so that no two prompts share a prefix worth caching.
    private func prompt(number: Int) -> String {
        var random = SeededRandom(seed: seed ^ number)
        var text = String(random.next() >> 24, radix: 36)
        for _ in 1..<options.promptWords {
            text += " "
            text += Self.words[Int(random.next() % UInt64(Self.words.count))]
        }
        return text
    }

    private static func patch(in object: Data) throws -> JSONNode {
        try TextFile.decode(object, name: "the extra members for a chat").withBytes { bytes in
            guard let json = JSONView(UnsafeRawBufferPointer(bytes)), json.kind == .object else {
                throw HTTPError.invalidRequest(
                    "The extra members for a chat are not a valid JSON object, such as {\"temperature\": 0}.")
            }
            return JSONNode(unpacking: json)
        }
    }
}
