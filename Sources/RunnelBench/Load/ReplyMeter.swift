import RunnelCore
import RunnelStreaming

/// Counts, checks and times the body of one reply after another, whichever way its bytes come.
final class ReplyMeter {
    var stream: PushedStream?
    private(set) var answer: AnswerTimes?

    private let workload: Workload
    private let tally: Tally
    private let isStream: Bool

    init(_ workload: Workload, tally: Tally) {
        self.workload = workload
        self.tally = tally
        isStream = workload.streamFormat != nil
    }

    func startNextReply() {
        guard isStream else { return }
        stream = workload.makeStream()
        answer = workload.chatAPI.map(AnswerTimes.init)
    }

    /// Takes bytes that were `wireBytes` on the wire. Returns whether they complete the operation.
    func read(_ bytes: UnsafeRawBufferPointer, wireBytes: Int, at now: Duration) throws -> Bool {
        var work = Work(bytes: Int64(bytes.count), wireBytes: Int64(wireBytes))
        guard isStream else {
            tally.add(work, at: now)
            return false
        }
        let isComplete = try stream?.read(bytes) { note($0, in: &work, at: now) } ?? false
        tally.add(work, at: now)
        if isComplete { try succeed(at: now) }
        return isComplete
    }

    /// The body has ended, and had not completed the operation before.
    func finish(at now: Duration) throws {
        guard isStream else { return tally.succeed(at: now) }
        var work = Work()
        try stream?.finish { note($0, in: &work, at: now) }
        if work.events > 0 { tally.add(work, at: now) }
        try succeed(at: now)
    }

    private func note(_ message: FeedMessage, in work: inout Work, at now: Duration) -> Inspection {
        let inspection = workload.inspect(message)
        guard message.isOrdinary, inspection.use == .wanted else { return inspection }
        if answer == nil { work.events += 1 }
        if let json = message.json { answer?.read(json, at: now) }
        return inspection
    }

    private func succeed(at now: Duration) throws {
        guard answer?.hasContent != false else {
            throw HTTPError.protocolViolation("The answer from \(workload.request.target.peer) has no content.")
        }
        tally.succeed(at: now, answer: answer)
    }
}
