import RunnelCore

/// What a ``Benchmark/Kind/chat`` benchmark asks a language model.
///
/// The request's URL is the full endpoint, and the end of its path chooses the format: `/completions` without `/chat`,
/// `/responses`, `/messages`, `/api/chat` or `/api/generate`. Any other gets OpenAI's chat completions. If the request has
/// a body, that is a JSON object which is merged into each request at every depth. A null in it removes a member (RFC 7396).
public struct ChatOptions: Sendable {
    /// Sent as `model`, if it is set.
    public var model: String?
    /// The prompts, which are used in turn. If there are none, each request gets a generated one.
    public var prompts: [String] = []
    /// The length of a generated prompt. Each starts differently, so that a server's prefix cache is not what is measured.
    public var promptWords: Int = 200
    /// Takes the place of ``promptWords``: lengths as the server counts them, spread evenly over the range.
    public var inputTokens: ClosedRange<Int>?
    /// The limit on each answer.
    public var maxTokens: Int = 128
    /// Takes the place of any other limit: lengths spread evenly over the range, which the model is asked to use up.
    public var outputTokens: ClosedRange<Int>?
    /// The length of a shared text before each first prompt, to measure a prefix cache on purpose.
    public var prefixTokens: Int = 0
    /// How many different such texts there are.
    public var prefixCount: Int = 1
    /// The most requests of a conversation. Each has the earlier prompts and the server's answers to them.
    public var turns: Int = 1
    /// How many times faster than it was recorded a trace is replayed.
    public var speed: Double = 1
    /// How the server counts generated text. If lengths are in tokens and it is `nil`, a run first finds it out with a
    /// few requests, which are in no figure.
    public var tokenScale: TokenScale?
    /// The longest time to the first token of a request that counts toward goodput.
    public var firstTokenGoal: Duration?
    /// The longest mean time for each later token of such a request.
    public var perTokenGoal: Duration?

    /// It takes the place of ``prompts``.
    var promptFile: PromptFile?
    /// It takes the place of all prompts, lengths and rates.
    var trace: Trace?

    /// Makes the default options.
    public init() {}

    /// Takes the prompts from a file, which may be larger than memory. The path `-` is standard input.
    ///
    /// Each line is plain text, or a JSON object with `prompt`, `messages`, `turns` or ShareGPT's `conversations`. The
    /// objects may be in one array too. Their other members are sent if the API has them, as with `max_tokens` or `tools`.
    ///
    /// - Throws: `FileError`, with the number of the first bad line.
    public mutating func readPrompts(atPath path: String) async throws {
        promptFile = try await RecordStore.reading(path, PromptFile.init)
    }

    /// Takes the times and lengths of the requests from a trace in Mooncake's format. The path `-` is standard input.
    ///
    /// Each line is a JSON object with `timestamp` in milliseconds, `input_length`, `output_length` and perhaps
    /// `hash_ids`, in which equal IDs stand for equal blocks of 512 tokens.
    ///
    /// - Throws: `FileError`, with the number of the first bad line.
    public mutating func readTrace(atPath path: String) async throws {
        trace = try await RecordStore.reading(path, Trace.init)
    }

    /// Whether each answer should reach its limit.
    var fixesAnswerLengths: Bool { outputTokens != nil || trace != nil }

    var givenCount: Int { promptFile?.count ?? prompts.count }

    /// Such as "model M, prompts of 200 words, up to 128 tokens".
    var summary: String {
        var parts = model.map { ["model \($0)"] } ?? []
        if let trace {
            parts.append("a trace of \(trace.times.count) requests at \(speed.asFigure) times its speed")
            return parts.joined(separator: ", ")
        }
        let length = inputTokens.map { "\($0.inWords) tokens" } ?? "\(promptWords) words"
        parts.append(givenCount > 0 ? "\(givenCount) given prompts" : "prompts of \(length)")
        if prefixTokens > 0 {
            parts.append("\(prefixCount) prefix\(prefixCount == 1 ? "" : "es") of \(prefixTokens) tokens")
        }
        if turns > 1 { parts.append("\(turns) turns") }
        parts.append(outputTokens.map { "answers of \($0.inWords) tokens" } ?? "up to \(maxTokens) tokens")
        return parts.joined(separator: ", ")
    }

    func validate() throws {
        func require(_ holds: Bool, _ sentence: String) throws {
            if !holds { throw HTTPError.invalidRequest(sentence) }
        }
        let lengths = 1...PromptText.lengthLimit
        let ends = [inputTokens, outputTokens].compactMap { $0 }.flatMap { [$0.lowerBound, $0.upperBound] }
        try require(lengths.contains(promptWords), "A generated prompt has from 1 to \(lengths.upperBound) words.")
        try require(
            (ends + (prefixTokens == 0 ? [] : [prefixTokens])).allSatisfy(lengths.contains),
            "A prompt, a prefix or an answer has from 1 to \(lengths.upperBound) tokens.")
        try require(prefixCount > 0 && turns > 0, "The numbers of prefixes and of turns must be at least 1.")
        try require(speed > 0 && speed.isFinite, "The speed of a trace must be a number above 0.")
    }
}

extension ClosedRange<Int> {
    fileprivate var inWords: String { lowerBound == upperBound ? "\(lowerBound)" : "\(lowerBound) to \(upperBound)" }
}
