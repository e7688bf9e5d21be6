import RunnelCore
import RunnelQuery
import RunnelStreaming

/// Counts, checks and times the body of one reply after another, whichever way its bytes come.
final class ReplyMeter {
    var stream: PushedStream?
    private(set) var answer: AnswerTimes?

    private let workload: Workload
    private let tally: Tally
    private let isStream: Bool
    private let isUpload: Bool
    private let checksBodies: Bool
    /// Kept only to be checked.
    private var body: [UInt8] = []
    private var isLabelledJSON: Bool = false

    init(_ workload: Workload, tally: Tally) {
        self.workload = workload
        self.tally = tally
        isStream = workload.streamFormat != nil
        isUpload = workload.kind == .upload
        checksBodies = workload.kind == .http && workload.benchmark.isFailure != nil
    }

    /// `turn` is that of a chat.
    func startNextReply(to turn: ChatTurns.Turn? = nil) {
        if checksBodies { body.removeAll(keepingCapacity: true) }
        guard isStream else { return }
        stream = workload.makeStream()
        guard workload.chat != nil else { return }
        answer = AnswerTimes(to: turn?.conversation, isFixed: workload.benchmark.chat.fixesAnswerLengths)
    }

    /// That many more bytes of the request's body have gone.
    func didSend(_ count: Int, at now: @autoclosure () -> Duration) {
        if isUpload { tally.add(Work(bytes: Int64(count), wireBytes: Int64(count)), at: now()) }
    }

    /// The reply has begun, and is no refusal.
    func accept(_ head: ResponseHead, at now: Duration) {
        tally.accept(head.status, at: now)
        if checksBodies { isLabelledJSON = head.headers.contentType?.essence.hasSuffix("json") == true }
    }

    /// Takes bytes that were `wireBytes` on the wire. Returns whether they complete the operation.
    func read(_ bytes: UnsafeRawBufferPointer, wireBytes: Int, at now: Duration) throws -> Bool {
        var work = Work(bytes: Int64(bytes.count), wireBytes: Int64(wireBytes))
        guard isStream else {
            if checksBodies { try keep(bytes) }
            if !isUpload { tally.add(work, at: now) }
            return false
        }
        let isComplete = try stream?.read(bytes) { note($0, in: &work, at: now) } ?? false
        try checkSize(answer?.text?.count ?? 0, of: "An answer from \(peer) that is to be sent back")
        tally.add(work, at: now)
        if isComplete { try succeed(at: now) }
        return isComplete
    }

    /// The body has ended, and had not completed the operation before.
    func finish(at now: Duration) throws {
        if checksBodies { try body.withUnsafeBytes(check) }
        guard isStream else { return tally.succeed(at: now) }
        var work = Work()
        try stream?.finish { note($0, in: &work, at: now) }
        if work.events > 0 { tally.add(work, at: now) }
        try succeed(at: now)
    }

    private var peer: String { workload.request.target.peer }

    private func keep(_ bytes: UnsafeRawBufferPointer) throws {
        try checkSize(body.count + bytes.count, of: "A body from \(peer) that is to be checked")
        body += bytes
    }

    private func checkSize(_ size: Int, of subject: @autoclosure () -> String) throws {
        guard size > 0, case let limit = workload.request.options.bodyLimit, size > limit else { return }
        throw HTTPError.tooLarge(subject(), limit: limit, cause: .maxBodySize)
    }

    private func check(_ body: UnsafeRawBufferPointer) throws {
        guard let json = JSONView(UnsafeRawBufferPointer(rebasing: body.droppingByteOrderMark)) else {
            // A mix may well have pages among its calls.
            guard !body.isEmpty, isLabelledJSON || workload.requests.count == 1 else { return }
            throw HTTPError.protocolViolation("A body from \(peer) is not JSON, so it cannot be checked for a failure.")
        }
        guard workload.benchmark.isFailure?(json) == true else { return }
        let shown = workload.request.hidingSecrets(in: Data(body.prefix(4096)))
        throw BenchmarkError(
            .failedReply, "A reply from \(peer) matched the condition for a failure.",
            details: [String(excerptOf: shown)])
    }

    private func note(_ message: FeedMessage, in work: inout Work, at now: Duration) -> Inspection {
        let inspection = workload.inspect(message)
        guard message.isOrdinary, inspection.use == .wanted else { return inspection }
        if answer == nil { work.events += 1 }
        if let json = message.json { answer?.read(json, at: now) }
        return inspection
    }

    private func succeed(at now: Duration) throws {
        guard answer?.showsWork != false else {
            throw HTTPError.protocolViolation("The answer from \(peer) has no content.")
        }
        tally.succeed(answer: answer, at: now)
    }
}
