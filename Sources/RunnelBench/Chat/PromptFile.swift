import RunnelCore
import RunnelQuery

/// What a user says in one conversation.
struct Script: Sendable {
    /// The messages of the first request.
    var opening: [ChatMessage]
    /// The prompts of the later turns of a recorded conversation. Any other goes on with generated ones.
    var followUps: [String]?
    /// The tokens that the first request was made to have.
    var expectedTokens: Int?
    /// The other members of its record in a file.
    var members: [JSONNode.Member] = []
}

/// The conversations of a file of prompts.
struct PromptFile: Sendable {
    private typealias BadLine = LoadFile.BadLine

    private static let promptMembers: Set<String> = ["messages", "prompt", "turns", "conversations"]

    /// Whether every message is only a role and a text.
    let isAllText: Bool

    private let store: RecordStore

    init(_ file: File) throws {
        var store = RecordStore()
        var isAllText = true
        try LoadFile.forEachRecord(in: file, allowsArray: true) { record in
            guard let kept = try Self.read(record) else { return }
            isAllText = isAllText && kept.isAllText
            try store.append(kept.object)
        }
        guard store.count > 0 else { throw FileError(.unreadable, file.path, because: "it has no prompt from a human") }
        self.store = store
        self.isAllText = isAllText
    }

    var count: Int { store.count }

    /// It blocks.
    func script(_ index: Int) throws -> Script { try LoadFile.withObject(in: store.record(index), Self.script) }

    /// Checks a record, and returns an object for ``script(_:)``; `nil` if no human speaks in it.
    private static func read(_ record: String) throws -> (object: [UInt8], isAllText: Bool)? {
        let start = record.utf8.lazy.filter { !$0.isWhitespace }
        guard !start.starts(with: "[{\"".utf8) else { throw BadLine("is an array, and not one request") }
        guard LoadFile.startsAsObject(record) else { return ((["prompt": JSONNode(record)] as JSONNode).bytes, true) }
        return try LoadFile.withObject(in: record) { json in
            guard case let talk = json["conversations"], talk.kind == .array else {
                return (Array(json.text), try script(json).opening.allSatisfy { $0.text != nil })
            }
            // The answers are most of ShareGPT, and are not needed.
            let prompts = try humanPrompts(in: talk)
            let members = [("turns", .array(prompts.map { JSONNode($0) }))] + otherMembers(of: json)
            return prompts.isEmpty ? nil : (JSONNode.object(members).bytes, true)
        }
    }

    private static func humanPrompts(in talk: JSONView) throws -> [JSONView] {
        guard talk.elements.allSatisfy({ $0["from"].kind == .string }) else {
            throw BadLine("has \"conversations\" without \"from\"")
        }
        let prompts = talk.elements.filter { $0["from"].isString("human") || $0["from"].isString("user") }.map {
            $0["value"]
        }
        guard prompts.allSatisfy({ $0.kind == .string }) else { throw BadLine("has a \"value\" that is not a string") }
        return prompts.filter { !$0.isString("") }
    }

    private static func script(_ json: JSONView) throws -> Script {
        var script = Script(opening: [], members: otherMembers(of: json))
        if json["messages"].kind == .array {
            script.opening = json["messages"].elements.map(ChatMessage.init)
        } else if let prompt = json["prompt"].string {
            script.opening = [.user(prompt)]
        } else if json["turns"].kind == .array {
            let turns = json["turns"].elements.map(\.string)
            guard let first = turns.first ?? nil, !turns.contains(nil) else {
                throw BadLine("has \"turns\" that are not a list of prompts")
            }
            script.opening = [.user(first)]
            script.followUps = turns.dropFirst().compactMap { $0 }
        } else {
            throw BadLine("has none of \"prompt\", \"messages\", \"turns\" and \"conversations\"")
        }
        return script
    }

    /// Data sets write null for what a row lacks.
    private static func otherMembers(of json: JSONView) -> [JSONNode.Member] {
        json.members.compactMap { key, value in
            guard value.kind != .null, let name = key.string, !promptMembers.contains(name) else { return nil }
            return (name, JSONNode(unpacking: value))
        }
    }
}
