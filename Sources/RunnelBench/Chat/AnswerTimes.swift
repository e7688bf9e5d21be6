import RunnelCore
import RunnelQuery
import RunnelStreaming

/// When the content of one answer has come. It is kept apart until the answer ends, since a failed one is in no figure.
struct AnswerTimes {
    /// More gaps than this take less room as a histogram.
    private static let gapLimit: Int = 1024

    private(set) var first: Duration?
    private(set) var last: Duration = .zero
    private(set) var chunkCount: Int = 0
    private(set) var usage = TokenCounts.unknown

    private var hasStreamedReasoning: Bool = false
    private var hasReachedLimit: Bool = false
    private var gaps: [Duration] = []
    private var furtherGaps: Histogram = Histogram()

    /// Whether the model has been seen to work: by content, or by using up its limit on reasoning that it hides.
    var showsWork: Bool { first != nil || hasReachedLimit }

    /// Without the server's count, each chunk is taken for a token.
    var outputTokens: Int { usage.output ?? chunkCount }

    /// The mean time for each streamed token after the first; `nil` if that cannot be told.
    var timePerToken: Duration? {
        guard let first, chunkCount > 1 else { return nil }
        // Some servers count reasoning apart from the output, which then has no hidden part.
        let streamed = hiddenTokens < outputTokens ? outputTokens - hiddenTokens : outputTokens
        return streamed > 1 ? (last - first) / (streamed - 1) : nil
    }

    private var hiddenTokens: Int { hasStreamedReasoning ? 0 : usage.reasoning ?? 0 }

    /// Whether an answer that has taken from `start` to `end` has met every goal.
    func meets(_ goals: ChatOptions, from start: Duration, to end: Duration) -> Bool {
        (first ?? end) - start <= goals.firstTokenGoal ?? .never
            && timePerToken ?? .zero <= goals.perTokenGoal ?? .never
            && end - start <= goals.latencyGoal ?? .never
    }

    mutating func read(_ message: JSONView, at now: Duration) {
        var hasContent = false
        AnswerReader(message).forEachPiece { piece, _ in
            switch piece {
            case .text: hasContent = true
            case .reasoning: (hasContent, hasStreamedReasoning) = (true, true)
            case .call(let call): if call.hasNewArguments { hasContent = true }
            case .finish(let reason):
                hasReachedLimit = AnswerCheck.limitReasons.contains(reason.string?.asciiLowercased ?? "")
            case .usage(let later): usage.update(from: later)
            case .api, .serverCall: break
            }
        }
        guard hasContent else { return }
        if first == nil {
            first = now
        } else if gaps.count < Self.gapLimit {
            gaps.append(now - last)
        } else {
            furtherGaps.record(now - last)
        }
        last = now
        chunkCount += 1
    }

    func recordGaps(in histogram: inout Histogram) {
        for gap in gaps { histogram.record(gap) }
        histogram.add(furtherGaps)
    }
}
