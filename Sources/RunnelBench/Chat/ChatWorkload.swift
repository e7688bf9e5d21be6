import RunnelCore
import RunnelQuery

/// The requests that a chat benchmark sends. With one seed, a number always gives the same conversation.
///
/// ```swift
/// let workload = try await ChatWorkload(options, for: .post("http://localhost:8000/v1/chat/completions"), seed: 1)
/// let first = try workload.conversation(0)
/// let second = first.next(after: "The tide turns at noon.")
/// ```
public struct ChatWorkload: Sendable {
    /// What a choice is for. Each has numbers of its own.
    private enum Purpose: UInt64 {
        case prompt, inputLength, rounding, outputLength, prefixChoice, prefix, block

        /// A step that spreads choices evenly however few they are: the fraction of the root of a prime.
        var step: Double {
            switch self {
            case .inputLength: 0.236_067_977_499_79
            case .outputLength: 0.414_213_562_373_095
            case .prefixChoice: 0.732_050_807_568_877
            default: 0.645_751_311_064_591
            }
        }
    }

    /// Without a body.
    let request: Request
    let api: ChatAPI

    private let options: ChatOptions
    private let scale: TokenScale
    private let seed: UInt64
    private let extras: JSONNode

    /// Makes a workload.
    ///
    /// - Parameters:
    ///   - options: What to ask. Without a ``ChatOptions/tokenScale``, each word is taken for one token.
    ///   - request: Its path chooses the format, and its body is merged into each request's.
    ///   - seed: What all choices follow from. By default it is random.
    /// - Throws: `HTTPError` for options or a body that cannot be used.
    public init(_ options: ChatOptions, for request: Request, seed: Int? = nil) async throws {
        try options.validate()
        var request = request
        try request.encodeBody()
        api = ChatAPI(path: request.target.path)
        guard api.takesMessages || options.promptFile?.isAllText != false else {
            throw HTTPError.invalidRequest("This endpoint takes a text, and some given messages are more than that.")
        }
        extras = try await request.body.moveOut().asPatch()
        request.headers.fill(from: api.headers)
        request.headers.fill(from: [.contentType: MediaType.json.description])
        if request.method == .get { request.method = .post }
        self.request = request
        self.options = options
        scale = options.tokenScale ?? TokenScale(base: 1, perWord: 1)
        self.seed = Self.mix(0, UInt64(truncatingIfNeeded: seed ?? .random(in: 0...Int.max)))
    }

    /// The conversation with this number, at its first turn. Given prompts and a trace start over after their last.
    ///
    /// - Throws: `FileError` if the copy that was made of their file cannot be read.
    public func conversation(_ number: Int) throws -> Conversation {
        let number = max(0, number)
        guard let trace = options.trace else {
            let limit = tokenLimit(ofConversation: number, turn: 0)
            return Conversation(try script(number), number: number, tokenLimit: limit, in: self)
        }
        let entry = try trace.entry(number % trace.times.count)
        var script = Script(opening: [.user(prompt(for: entry, number: number))])
        script.expectedTokens = expecting(entry.inputLength, isShared: !entry.blockIDs.isEmpty)
        return Conversation(script, number: number, tokenLimit: max(1, entry.outputLength), in: self)
    }

    var turns: Int { options.trace == nil ? options.turns : 1 }

    // MARK: Prompts

    func prompt(ofConversation number: Int, turn: Int) -> String { PromptText.make([piece(number, turn: turn)]) }

    func tokenLimit(ofConversation number: Int, turn: Int) -> Int {
        options.outputTokens.map { choose(from: $0, for: .outputLength, number, turn: turn) } ?? options.maxTokens
    }

    private func script(_ number: Int) throws -> Script {
        let prefix = prefix(ofConversation: number)
        guard options.givenCount > 0 else {
            var script = Script(opening: [.user(PromptText.make(prefix + [piece(number, turn: 0)]))])
            let own = inputLength(number, turn: 0).flatMap { expecting($0, isShared: !prefix.isEmpty) }
            script.expectedTokens = own.map { $0 + options.prefixTokens }
            return script
        }
        let index = number % options.givenCount
        var script = try options.promptFile?.script(index) ?? Script(opening: [.user(options.prompts[index])])
        if !prefix.isEmpty { script.opening = script.opening.starting(with: PromptText.make(prefix)) }
        return script
    }

    private func inputLength(_ number: Int, turn: Int) -> Int? {
        options.inputTokens.map { choose(from: $0, for: .inputLength, number, turn: turn) }
    }

    private func piece(_ number: Int, turn: Int) -> PromptText.Piece {
        let seed = seed(for: .prompt, UInt64(number), UInt64(turn))
        guard let length = inputLength(number, turn: turn) else {
            return .init(seed: seed, wordCount: options.promptWords - 1)
        }
        // Always rounding the same way would move the mean of short prompts.
        let words = scale.words(adding: Double(length) - scale.base) + fraction(for: .rounding, number, turn: turn)
        return .init(seed: seed, wordCount: Int(words))
    }

    /// None or one.
    private func prefix(ofConversation number: Int) -> [PromptText.Piece] {
        guard options.prefixTokens > 0 else { return [] }
        let choice = choose(from: 1...options.prefixCount, for: .prefixChoice, number, turn: 0)
        return [.init(seed: seed(for: .prefix, UInt64(choice)), wordCount: words(adding: options.prefixTokens))]
    }

    private func prompt(for entry: Trace.Entry, number: Int) -> String {
        var rest = Int(scale.words(adding: Double(entry.inputLength) - scale.base).rounded())
        var pieces: [PromptText.Piece] = []
        for id in entry.blockIDs where rest > 0 {
            let seed = id.utf8.reduce(seed(for: .block)) { Self.mix($0, UInt64($1)) }
            pieces.append(.init(seed: seed, wordCount: min(rest, words(adding: Trace.blockTokens))))
            rest -= pieces[pieces.count - 1].wordCount
        }
        return PromptText.make(pieces + [.init(seed: seed(for: .prompt, UInt64(number)), wordCount: rest)])
    }

    /// What the server should count for a prompt of this length. Ollama may leave out what it has cached.
    private func expecting(_ length: Int, isShared: Bool) -> Int? {
        guard options.tokenScale != nil, !isShared || api.ending != .ollama else { return nil }
        return max(length, Int(exactly: min(scale.base, 1e9).rounded()) ?? 0)
    }

    private func words(adding tokens: Int) -> Int { Int(scale.words(adding: Double(tokens)).rounded()) }

    // MARK: Choices

    private func choose(from range: ClosedRange<Int>, for purpose: Purpose, _ number: Int, turn: Int) -> Int {
        let offset = fraction(for: purpose, number, turn: turn) * Double(range.count)
        return range.lowerBound + min(Int(exactly: offset.rounded(.down)) ?? 0, range.count - 1)
    }

    /// From 0 up to 1.
    private func fraction(for purpose: Purpose, _ number: Int, turn: Int) -> Double {
        let start = Double(seed(for: purpose, UInt64(turn)) >> 11) * 0x1p-53
        return (start + Double(number) * purpose.step).truncatingRemainder(dividingBy: 1)
    }

    private func seed(for purpose: Purpose, _ numbers: UInt64...) -> UInt64 {
        numbers.reduce(Self.mix(seed, purpose.rawValue), Self.mix)
    }

    private static func mix(_ seed: UInt64, _ number: UInt64) -> UInt64 {
        var random = SeededRandom(seed: Int(truncatingIfNeeded: seed ^ number))
        return random.next()
    }

    // MARK: Bodies

    /// `members` are those of the prompt's record.
    func body(with messages: [ChatMessage], limit: Int, members: [JSONNode.Member]) -> Data {
        let isFixed = options.fixesAnswerLengths
        let model: [JSONNode.Member] = options.model.map { [("model", JSONNode($0))] } ?? []
        var body = JSONNode.object(model + api.members(limit: limit, isFixed: isFixed) + [api.member(for: messages)])
        // A data set's `model` only says who gave its answers.
        let overruled = (model.isEmpty ? [] : ["model"]) + (isFixed ? ChatAPI.limitMembers : [])
        let own = members.filter { !overruled.contains($0.name) }.compactMap(api.accepting)
        for (patch, isOwn) in [(.object(own), true), (extras, false)] where !patch.members.isEmpty {
            // OpenAI's newer models refuse the older name.
            if patch.members.contains(where: { $0.name == "max_completion_tokens" && !$0.value.isNull }) {
                body = body.patched(by: ["max_tokens": .null])
            }
            body = body.patched(by: patch, copyingNew: isOwn)
        }
        guard isFixed else { return Data(body.bytes) }
        // The extra members may say what the server calls its limit, but not how large that is.
        let usesNewerName = body.members.contains { $0.name == "max_completion_tokens" }
        let fixed = usesNewerName ? ("max_completion_tokens", JSONNode(limit)) : api.member(limit: JSONNode(limit))
        return Data(body.patched(by: .object([fixed])).bytes)
    }
}

extension RequestBody? {
    fileprivate func asPatch() async throws -> JSONNode {
        guard let object = try await self?.collect(upTo: 64 << 20) else { return [:] }
        return try TextFile.decode(object, name: "the extra members for a chat").withBytes { bytes in
            guard let json = JSONView(UnsafeRawBufferPointer(bytes)), json.kind == .object else {
                throw HTTPError.invalidRequest(
                    "The extra members for a chat are not a valid JSON object, such as {\"temperature\": 0}.")
            }
            return JSONNode(unpacking: json)
        }
    }
}
