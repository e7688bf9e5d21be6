import RunnelCore
import RunnelEngine

/// A worker's place on a ``Line``: sends its requests, and reads each reply on the event loop as its bytes come.
///
/// It deals with plain successes and with errors. Any other reply, such as a redirect, is handed to the pipeline.
final class Lane: ReplyReceiver {
    struct Outgoing {
        let request: PreparedRequest
        /// It takes the place of the request's own.
        let body: Payload?

        init(_ request: PreparedRequest, body: Data?) {
            self.request = request
            self.body = body.map { Payload(Array($0)) }
        }
    }

    private enum State {
        case reading
        /// The operation has succeeded, though the reply may go on.
        case complete
        /// The body is being read for the error.
        case refused
        case handingOver
        case failed
    }

    /// Begins the next operation as soon as one has succeeded, and returns its request. The task is not woken meanwhile.
    var nextRequest: ((_ now: Duration) -> Outgoing?)?
    /// Is lent the bytes of a reply that has been handed over, while the pipeline waits for them and would not change them.
    var borrower: (any BodyBorrower)?
    /// Whether the latest exchange found its connection open.
    private(set) var isReused: Bool = false
    /// The latest request.
    private(set) var sent: PreparedRequest?

    let path: FastPath
    private let line: Line
    private let number: Int
    /// `nil` for a lane that hands every reply over.
    private let meter: ReplyMeter?
    /// The idle limit needs no finer grain, and each note takes a lock and reads the clock.
    private let activityInterval: Duration
    private var judge: HeadJudge
    private var timer: ReplyTimer?
    private var nextActivity: Duration = .zero
    /// Set until the reply has ended.
    private var link: (any Link)?
    private var state: State = .complete
    private var failure: (any Error)?
    private var decoder: ContentCoding.Decoder?
    /// The head and the unread bytes of a reply that is refused or handed over.
    private var head: ResponseHead?
    private var held = Data()
    private var mayLend: Bool = false
    private var handsOverAll: Bool = false
    /// Only while the task waits in `exchange` may another operation begin without it.
    private var isExchanging: Bool = false

    init(on line: Line, number: Int, meter: ReplyMeter?) {
        self.line = line
        self.number = number
        self.meter = meter
        path = line.path
        activityInterval = max(path.workload.request.idleLimit / 200, .milliseconds(2))
        judge = HeadJudge(for: path)
    }

    var isMultiplexed: Bool { line.isMultiplexed }
    /// Whether the server allows a stream for it.
    var hasRoom: Bool { number < line.laneLimit }
    var hasUnreadReply: Bool { link != nil && state == .complete }
    var workingSet: [AnyObject]? { borrower?.workingSet.map { [self] + $0 } }

    // MARK: The task's side

    func connect() async throws { try await line.prepare() }

    func waitForRoom() async { await line.waitForRoom(forLane: number) }

    func close() { line.close() }

    /// Starts an operation's time limits.
    func begin() throws {
        if timer?.isSpent != false { timer = try path.connector.makeReplyTimer(for: path.workload.request) }
        timer?.restart()
    }

    /// Ends them, and gives up what is left of the reply.
    func end() {
        abandonReply()
        timer?.stop()
    }

    /// Returns `nil` once the latest operation has succeeded, or else a reply for the pipeline to read.
    /// With `handsOver`, any reply is one for the pipeline.
    func exchange(_ outgoing: Outgoing, mayReuse: Bool = true, handsOver: Bool = false) async throws -> Response? {
        abandonReply()
        guard let timer else { throw CancellationError() }
        if !mayReuse, !isMultiplexed { line.close() }
        isReused = line.readyLink != nil
        let link = try await line.link(waitingOn: timer)
        handsOverAll = handsOver
        isExchanging = true
        defer { isExchanging = false }
        send(outgoing, over: link)
        link.flush()
        while state == .reading || state == .refused && self.link != nil { await wait() }
        return try outcome()
    }

    /// Reads the rest of a reply whose operation is complete.
    func drain() async throws {
        while hasUnreadReply { try await timer?.wait() }
    }

    /// The next bytes of a reply that has been handed over.
    fileprivate func nextChunk() async throws -> Data? {
        mayLend = borrower != nil && head?.headers.contentCoding.isIdentity == true
        while held.isEmpty, link != nil { await wait() }
        mayLend = false
        defer { held = Data() }
        if held.isEmpty, let failure { throw failure }
        return held.isEmpty ? nil : held
    }

    private func wait() async {
        do {
            try await timer?.wait()
        } catch {
            abandonReply()
            fail(with: error)
        }
    }

    private func abandonReply() {
        guard let link = link.moveOut() else { return }
        link.cancel(for: self)
        link.flush()
    }

    private func outcome() throws -> Response? {
        guard state != .complete else { return nil }
        guard state != .failed, var head, let sent else { throw failure ?? CancellationError() }
        guard state == .refused else { return Response(head: head, body: ResponseBody(source: HandedBody(lane: self))) }
        head.target = sent.request.target
        head.associate(with: sent.request)
        throw HTTPError.server(ServerFailure(head: head, body: held))
    }

    private func send(_ outgoing: Outgoing, over link: any Link) {
        self.link = link
        sent = outgoing.request
        state = .reading
        failure = nil
        link.send(outgoing.request, body: outgoing.body, for: self)
    }

    // MARK: The reply's events

    func didSend(_ count: Int) {
        timer?.noteActivity()
        if !handsOverAll { meter?.didSend(count, at: path.stopwatch.elapsed) }
    }

    func receive(_ shared: SharedHead, at time: Duration) {
        noteActivity(at: time)
        guard let sent else { return }
        switch handsOverAll ? .pipeline : judge.judge(shared, answering: sent) {
        case .plain(let fresh):
            decoder = fresh
            meter?.accept(shared.value, at: time)
        case .refusal:
            hold(shared.value, as: .refused)
        case .pipeline:
            hold(shared.value, as: .handingOver)
            timer?.wake()
        }
    }

    func receive(_ body: UnsafeRawBufferPointer, at time: Duration) {
        noteActivity(at: time)
        do {
            switch state {
            case .reading: try read(body, at: time)
            case .refused: keepForError(body)
            case .handingOver: try handOver(body, at: time)
            case .complete, .failed: break
            }
        } catch {
            giveUpReply()
            fail(with: error)
        }
    }

    func replyDidEnd(at time: Duration) {
        guard let link = link.moveOut() else { return }
        if state == .reading { finish(at: time) }
        guard state == .complete, isExchanging, hasRoom, link.acceptsRequest,
            let next = nextRequest?(path.timesArrivals ? path.stopwatch.elapsed : time)
        else {
            timer?.wake()
            return
        }
        timer?.restart()
        nextActivity = time + activityInterval
        isReused = true
        send(next, over: link)
    }

    func replyDidFail(with error: any Error) {
        link = nil
        fail(with: error)
    }

    private func noteActivity(at time: Duration) {
        guard time >= nextActivity else { return }
        timer?.noteActivity()
        nextActivity = time + activityInterval
    }

    private func hold(_ head: ResponseHead, as state: State) {
        self.head = head
        self.state = state
        held = Data()
    }

    private func read(_ body: UnsafeRawBufferPointer, at time: Duration) throws {
        guard decoder != nil else { return try measure(body, wireBytes: body.count, at: time) }
        var wireBytes = body.count
        try decoder?.decode(Data(body)) { chunk in
            try chunk.withUnsafeBytes { try measure($0, wireBytes: wireBytes, at: time) }
            wireBytes = 0
        }
        if wireBytes > 0 { try measure(UnsafeRawBufferPointer(start: nil, count: 0), wireBytes: wireBytes, at: time) }
    }

    private func measure(_ bytes: UnsafeRawBufferPointer, wireBytes: Int, at time: Duration) throws {
        guard state == .reading, try meter?.read(bytes, wireBytes: wireBytes, at: time) == true else { return }
        state = .complete
        // If the reply ends before the task has woken, the next operation begins from there all the same.
        timer?.wake()
    }

    private func finish(at time: Duration) {
        do {
            try decoder?.finish()
            try meter?.finish(at: time)
            state = .complete
        } catch {
            fail(with: error)
        }
    }

    private func keepForError(_ body: UnsafeRawBufferPointer) {
        let room = path.workload.request.options.errorBodyLimit - held.count
        held += body.prefix(room)
        if body.count > room { giveUpReply() }
    }

    /// The pipeline reads on the same thread, so only a middleware that waits lets much pile up.
    private func handOver(_ body: UnsafeRawBufferPointer, at time: Duration) throws {
        if mayLend, let borrower { return try borrower.read(lent: body, at: time) }
        let limit = RequestOptions().bodyLimit
        guard held.count < limit else {
            throw HTTPError.tooLarge("A reply that waits to be read", limit: limit, cause: .bufferLimit)
        }
        held += body
        timer?.wake()
    }

    private func giveUpReply() {
        link.moveOut()?.cancel(for: self)
        timer?.wake()
    }

    /// A status says more than the loss of its body, and nothing undoes a success.
    private func fail(with error: any Error) {
        failure = error
        if state == .reading { state = .failed }
        timer?.wake()
    }
}

/// Reads a reply's bytes on the event loop, in the place of the task that waits for them.
protocol BodyBorrower: WorkingSetOwner {
    /// `time` is that at which they came. What it throws becomes the failure of the reply.
    func read(lent bytes: UnsafeRawBufferPointer, at time: Duration) throws
}

/// The pipeline's tasks run on the lane's event loop too.
private struct HandedBody: ChunkSource, @unchecked Sendable {
    let lane: Lane

    func next() async throws -> Data? { try await lane.nextChunk() }
}
