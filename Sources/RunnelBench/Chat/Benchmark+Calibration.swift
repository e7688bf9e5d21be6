import RunnelCore

extension Benchmark {
    /// OpenAI's Responses API takes no lower limit, though the run may have to.
    private static let calibrationLimit: Int = 16

    /// This benchmark with a ``ChatOptions/tokenScale``, if it needs one.
    func calibrated(on client: Client) async throws -> Benchmark {
        guard kind == .chat, chat.tokenScale == nil else { return self }
        try chat.validate()
        let longest = chat.trace?.meanInputLength ?? (chat.inputTokens?.upperBound ?? 0) + chat.prefixTokens
        guard longest > 0 else { return self }
        let scale = try await TokenScale.measure(upTo: longest) { try await countTokens(ofWords: $0 + 1, on: client) }
        if let lengths = chat.inputTokens, chat.trace == nil { try scale.checkReaches(lengths) }
        var calibrated = self
        calibrated.chat.tokenScale = scale
        return calibrated
    }

    private func countTokens(ofWords count: Int, on client: Client) async throws -> Int {
        var probe = Benchmark(.chat, request: request)
        (probe.count, probe.duration, probe.grace) = (1, duration, grace)
        probe.chat.model = chat.model
        probe.chat.promptWords = min(count, PromptText.lengthLimit)
        probe.chat.maxTokens = min(Self.calibrationLimit, chat.outputTokens?.lowerBound ?? chat.maxTokens)
        let report = try await probe.run(on: client)
        try Task.checkCancellation()
        if let error = report.firstError { throw error }
        guard let tokens = report.chat.inputTokens else {
            throw BenchmarkError(
                .cannotCalibrate, "The server's answer has no usage figures, which lengths in tokens need.")
        }
        return tokens
    }
}
