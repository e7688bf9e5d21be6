import RunnelCore

/// How a server counts the tokens of a generated prompt. It stands in for a tokenizer.
public struct TokenScale: Sendable {
    /// The tokens of the shortest prompt, with those of the model's template.
    public var base: Double
    /// What each further word adds.
    public var perWord: Double

    /// Makes a scale.
    public init(base: Double, perWord: Double) {
        self.base = base
        self.perWord = perWord
    }

    /// How many further words add `tokens`.
    func words(adding tokens: Double) -> Double {
        tokens > 0 && perWord > 0 ? min(tokens / perWord, Double(PromptText.lengthLimit) * 4) : 0
    }
}

extension TokenScale {
    /// Enough that a count's rounding matters little, and few enough for any context.
    private static let sampleWords: Int = 100

    /// Finds the scale with up to three prompts, of which the last has about `longest` tokens.
    ///
    /// `count` returns the server's count for a prompt with that many further words.
    static func measure(upTo longest: Int, count: (Int) async throws -> Int) async throws -> TokenScale {
        let base = Double(try await count(0))
        var scale = TokenScale(base: base, perWord: (Double(try await count(sampleWords)) - base) / Double(sampleWords))
        guard scale.perWord >= 0.25 else {
            throw BenchmarkError(.cannotCalibrate, "The server's usage figures do not grow with a prompt's length.")
        }
        let words = Int(scale.words(adding: Double(longest) - base))
        guard words > sampleWords else { return scale }
        let counted = try await count(words)
        // Ollama cuts a prompt to its context without a word.
        guard abs(Double(counted - longest)) <= Double(longest) / 10 else {
            throw BenchmarkError(
                .cannotCalibrate,
                "The server's usage has \(counted) tokens for a prompt of about \(longest), so it may cut long prompts."
            )
        }
        scale.perWord = (Double(counted) - base) / Double(words)
        return scale
    }

    /// Throws if so many of `lengths` are below the base that their mean would be off by more than 3%.
    func checkReaches(_ lengths: ClosedRange<Int>) throws {
        var excess = 0.0
        for length in lengths where Double(length) < base { excess += base - Double(length) }
        let total = Double((lengths.lowerBound + lengths.upperBound) * lengths.count) / 2
        guard excess > 0.03 * total else { return }
        throw HTTPError.invalidRequest(
            "The server counts \(base.asFigure) tokens for the shortest prompt, with its template, so none can have \(lengths.lowerBound)."
        )
    }
}
