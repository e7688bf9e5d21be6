import RunnelCore

/// What a chat benchmark has measured, over its completed requests.
///
/// Content is text, reasoning or the arguments of a tool call. A chunk with only a role is none.
public struct ChatFigures: Sendable {
    /// The times from when a request was due to its first content, or until it was given up for want of any.
    public internal(set) var timeToFirstToken: Histogram = Histogram()
    /// The gaps between chunks with content.
    public internal(set) var interTokenLatency: Histogram = Histogram()
    /// For each answer of several chunks, the time from its first content to its last, divided by its later tokens.
    /// Reasoning tokens that were not streamed are left out.
    public internal(set) var timePerOutputToken: Histogram = Histogram()
    /// The tokens of the prompts; `nil` if the server has not given them for every request.
    public internal(set) var inputTokens: Int? = 0
    /// Those of them that a cache has served; `nil` if the server has never said.
    public internal(set) var cachedInputTokens: Int?
    /// The tokens of the answers.
    public internal(set) var outputTokens: Int = 0
    /// Whether some answers had no usage figures, so that each of their chunks was counted as one token.
    public internal(set) var countsChunks: Bool = false
    /// The answers whose content came in one chunk, and which so have no time per token.
    public internal(set) var unstreamed: Int = 0
    /// The answers that ended before the length that was fixed for them; `nil` unless lengths were fixed.
    public internal(set) var shortAnswers: Int?

    /// Of the prompts that were made to a length: how many, their lengths, and the server's counts. It is not stored.
    var sized: (count: Int, expected: Int, counted: Int) = (0, 0, 0)

    /// Whether the server has counted within 3% of those lengths, give or take a word in each.
    var hasExpectedLengths: Bool { abs(sized.counted - sized.expected) <= sized.expected * 3 / 100 + 3 * sized.count }

    mutating func add(_ answer: AnswerTimes, from start: Duration, to end: Duration) {
        timeToFirstToken.record((answer.first ?? end) - start)
        answer.recordGaps(in: &interTokenLatency)
        if let time = answer.timePerToken { timePerOutputToken.record(time) }
        inputTokens = Optional.sum(inputTokens, answer.usage.input)
        addCached(answer.usage.cached)
        outputTokens += answer.outputTokens
        if answer.usage.output == nil { countsChunks = true }
        if answer.chunkCount == 1 { unstreamed += 1 }
        if let expected = answer.expectedInput, let counted = answer.usage.input { addSized((1, expected, counted)) }
        if answer.isShort { shortAnswers? += 1 }
    }

    mutating func add(_ other: ChatFigures) {
        timeToFirstToken.add(other.timeToFirstToken)
        interTokenLatency.add(other.interTokenLatency)
        timePerOutputToken.add(other.timePerOutputToken)
        inputTokens = Optional.sum(inputTokens, other.inputTokens)
        outputTokens += other.outputTokens
        countsChunks = countsChunks || other.countsChunks
        addCached(other.cachedInputTokens)
        unstreamed += other.unstreamed
        shortAnswers = Optional.sum(shortAnswers, other.shortAnswers)
        addSized(other.sized)
    }

    private mutating func addSized(_ more: (count: Int, expected: Int, counted: Int)) {
        sized = (sized.count + more.count, sized.expected + more.expected, sized.counted + more.counted)
    }

    /// Servers leave out a count of zero.
    private mutating func addCached(_ count: Int?) {
        if let count { cachedInputTokens = (cachedInputTokens ?? 0) + count }
    }
}

extension Optional where Wrapped: AdditiveArithmetic {
    /// A sum is unknown if either of its parts is.
    static func sum(_ left: Self, _ right: Self) -> Self {
        guard let left, let right else { return nil }
        return left + right
    }
}
