import RunnelCore

/// Generated text whose count of tokens follows from its count of words, whatever the tokenizer.
enum PromptText {
    /// A stretch of words. A shorter one with the same seed is its start.
    struct Piece {
        let seed: UInt64
        let wordCount: Int
    }

    /// The most words or tokens that may be asked for.
    static let lengthLimit: Int = 2_000_000

    /// Common words, which most tokenizers take as one token each. They are of one length, for those that do not.
    private static let words: [UInt8] = Array(
        """
         river stone light house water field night paper table train music story child horse cloud glass bread\
         green small large quiet early write carry build bring watch under after north south plant earth world place\
         point sound round young white black brown sweet fresh heavy clear short often never today money party board\
         chair floor glove heart level month ocean radio voice
        """.utf8)
    /// With the space before it.
    private static let wordSize: Int = 6

    /// The pieces in a row. The very first word is a number, so that prompts differ from their first token on.
    static func make(_ pieces: [Piece]) -> String {
        var text = Array((100_000_000 + (pieces.first?.seed ?? 0) % 900_000_000).description.utf8)
        text.reserveCapacity(text.count + pieces.reduce(0) { $0 + $1.wordCount } * wordSize)
        let choices = UInt64(words.count / wordSize)
        words.withUnsafeBufferPointer { words in
            for piece in pieces {
                var random = SeededRandom(seed: Int(truncatingIfNeeded: piece.seed))
                for _ in 0..<piece.wordCount {
                    let start = Int(random.next() % choices) * wordSize
                    text.append(contentsOf: UnsafeBufferPointer(rebasing: words[start..<start + wordSize]))
                }
            }
        }
        return String(utf8: text)
    }
}
