/// Decides which part of a batch its handler gets next, as it fails and succeeds. It does no I/O.
struct BatchPlan {
    /// What follows a failure.
    enum Remedy: Equatable {
        /// Call again with the same messages, after this many earlier retries.
        case retry(earlierCount: Int)
        /// Go on with its first half.
        case halve
        /// Keep the one message as a dead letter, and then call `skip`.
        case keepAsDeadLetter
        case giveUp
        /// So many messages in a row have failed that the fault is not theirs.
        case blameHandler
    }

    static let deadLettersInARow: Int = 20

    private let retries: Int
    private let keepsDeadLetters: Bool
    /// The last comes first.
    private var parts: [Range<Int>] = []
    private var count: Int = 0
    private var retryCount: Int = 0
    /// It outlasts a batch.
    private var deadLetterStreak: Int = 0

    init(retries: Int, keepsDeadLetters: Bool) {
        self.retries = retries
        self.keepsDeadLetters = keepsDeadLetters
    }

    /// The messages to hand out now. All before them have been dealt with.
    var part: Range<Int>? { parts.last }

    mutating func begin(count: Int) {
        self.count = count
        parts = [0..<count]
    }

    mutating func succeed() {
        deadLetterStreak = 0
        moveOn()
    }

    mutating func skip() {
        deadLetterStreak += 1
        moveOn()
    }

    mutating func fail() -> Remedy {
        guard let part else { return .giveUp }
        // A half that fails by chance is only split further, so it needs no retries and their waits.
        if retryCount < retries, part.count == count || part.count == 1 {
            retryCount += 1
            return .retry(earlierCount: retryCount - 1)
        }
        guard keepsDeadLetters else { return .giveUp }
        guard part.count > 1 else {
            return deadLetterStreak < Self.deadLettersInARow ? .keepAsDeadLetter : .blameHandler
        }
        moveOn()
        let middle = part.lowerBound + part.count / 2
        parts += [middle..<part.upperBound, part.lowerBound..<middle]
        return .halve
    }

    private mutating func moveOn() {
        _ = parts.popLast()
        retryCount = 0
    }
}
