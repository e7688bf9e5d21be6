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

    /// The text of the first choice, if a later turn needs it.
    private(set) var text: [UInt8]?
    /// The tokens that its request was made to have, if that is known.
    let expectedInput: Int?
    let isToFirstTurn: Bool

    /// The tokens that it should have, if that is fixed.
    private let wantedLength: Int?
    private var hasStreamedReasoning: Bool = false
    private var hasReachedLimit: Bool = false
    private var gaps: [Duration] = []
    private var furtherGaps: Histogram = Histogram()

    /// With `isFixed`, it should reach the limit of its turn.
    init(to conversation: Conversation?, isFixed: Bool) {
        wantedLength = isFixed ? conversation?.tokenLimit : nil
        text = conversation?.hasNextTurn == true ? [] : nil
        expectedInput = conversation?.expectedTokens
        isToFirstTurn = conversation?.isFirstTurn ?? true
    }

    /// Whether it has ended before the length that was fixed.
    var isShort: Bool { wantedLength.map { length in usage.output.map { $0 < length } ?? !hasReachedLimit } ?? false }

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

    mutating func read(_ message: JSONView, at now: Duration) {
        var hasContent = false
        AnswerReader(message).forEachPiece { piece, isFirstChoice in
            switch piece {
            case .text(let more):
                hasContent = true
                if isFirstChoice { text? += more.rawText }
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
