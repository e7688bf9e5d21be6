import RunnelCore
import RunnelQuery

/// When the content of one answer has come. It is kept apart until the answer ends, since a failed one is in no figure.
struct AnswerTimes {
    /// More gaps than this take less room as a histogram.
    private static let gapLimit: Int = 1024

    private(set) var first: Duration?
    private(set) var last: Duration = .zero
    private(set) var chunkCount: Int = 0
    private(set) var inputTokens: Int?
    private(set) var outputTokens: Int?

    private let api: ChatAPI
    private var gaps: [Duration] = []
    private var furtherGaps: Histogram = Histogram()

    init(_ api: ChatAPI) { self.api = api }

    var hasContent: Bool { first != nil }

    mutating func read(_ message: JSONView, at now: Duration) {
        let reading = api.read(message)
        inputTokens = reading.inputTokens ?? inputTokens
        outputTokens = reading.outputTokens ?? outputTokens
        guard reading.hasContent else { return }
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
