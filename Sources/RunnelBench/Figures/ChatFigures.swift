import RunnelCore

/// What a chat benchmark has measured, over its completed requests.
///
/// Content is text, reasoning or the arguments of a tool call. A chunk with only a role is none.
public struct ChatFigures: Sendable {
    /// The times from when a request was due to its first content.
    public internal(set) var timeToFirstToken: Histogram = Histogram()
    /// The gaps between chunks with content.
    public internal(set) var interTokenLatency: Histogram = Histogram()
    /// For each answer of several tokens, the time from its first content to its last, divided by its later tokens.
    public internal(set) var timePerOutputToken: Histogram = Histogram()
    /// The tokens of the prompts; `nil` if the server has not given them for every request.
    public internal(set) var inputTokens: Int? = 0
    /// The tokens of the answers.
    public internal(set) var outputTokens: Int = 0
    /// Whether some answers had no usage figures, so that each of their chunks was counted as one token.
    package internal(set) var countsChunks: Bool = false

    /// The requests that have met every goal; `nil` without goals.
    var goodCount: Int?

    mutating func add(_ answer: AnswerTimes, from start: Duration, to end: Duration, goals: ChatOptions) {
        guard let first = answer.first else { return }
        let tokens = answer.outputTokens ?? answer.chunkCount
        let perToken = tokens > 1 ? (answer.last - first) / (tokens - 1) : nil
        timeToFirstToken.record(first - start)
        answer.recordGaps(in: &interTokenLatency)
        if let perToken { timePerOutputToken.record(perToken) }
        inputTokens = Optional.sum(inputTokens, answer.inputTokens)
        outputTokens += tokens
        if answer.outputTokens == nil { countsChunks = true }

        let results = [
            (first - start, goals.firstTokenGoal), (perToken ?? .zero, goals.perTokenGoal),
            (end - start, goals.latencyGoal),
        ]
        if results.allSatisfy({ time, goal in time <= goal ?? .never }) { goodCount? += 1 }
    }

    mutating func add(_ other: ChatFigures) {
        timeToFirstToken.add(other.timeToFirstToken)
        interTokenLatency.add(other.interTokenLatency)
        timePerOutputToken.add(other.timePerOutputToken)
        inputTokens = Optional.sum(inputTokens, other.inputTokens)
        outputTokens += other.outputTokens
        countsChunks = countsChunks || other.countsChunks
        goodCount = Optional.sum(goodCount, other.goodCount)
    }
}

extension Optional where Wrapped: AdditiveArithmetic {
    /// A sum is unknown if either of its parts is.
    static func sum(_ left: Self, _ right: Self) -> Self {
        guard let left, let right else { return nil }
        return left + right
    }
}
