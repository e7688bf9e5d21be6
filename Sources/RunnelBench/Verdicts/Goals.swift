import RunnelCore

/// The longest times of an operation that counts as good.
struct Goals: Sendable {
    private let firstToken: Duration?
    private let perToken: Duration?
    let latency: Duration?

    /// Returns `nil` if the benchmark has none that its kind can meet.
    init?(of benchmark: Benchmark) {
        let chat = benchmark.kind == .chat ? benchmark.chat : ChatOptions()
        firstToken = chat.firstTokenGoal
        perToken = chat.perTokenGoal
        latency = benchmark.latencyGoal
        guard benchmark.kind.takesGoals, firstToken ?? perToken ?? latency != nil else { return nil }
    }

    /// Such as "ttft within 500 ms, latency within 10000 ms".
    var summary: String {
        [("ttft", firstToken), ("tpot", perToken), ("latency", latency)]
            .compactMap { name, goal in goal.map { "\(name) within \($0.asMilliseconds)" } }.joined(separator: ", ")
    }

    /// Whether an operation that has succeeded meets them all.
    func areMet(from start: Duration, to end: Duration, answer: AnswerTimes?) -> Bool {
        (answer?.first ?? end) - start <= firstToken ?? .never
            && answer?.timePerToken ?? .zero <= perToken ?? .never
            && end - start <= latency ?? .never
    }
}
