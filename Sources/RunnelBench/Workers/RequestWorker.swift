import RunnelCore
import RunnelEngine

/// Sends one request after another, on the fast path if it has a seat there, and otherwise by the ordinary client.
final class RequestWorker: Worker, @unchecked Sendable {
    /// How long a reply may go on after an answer's ending before it is given up.
    private static let drainLimit: Duration = .milliseconds(20)

    private let workload: Workload
    private let engine: Engine
    private let tally: Tally
    private let meter: ReplyMeter
    private let lane: Lane?
    private var reuseCheck: ReuseCheck
    private var advice: ReuseCheck.Advice = .reuse

    /// The last turn of a conversation that is to go on.
    private var answered: ChatTurns.Answered?

    // These are of the current operation.
    private var entry: Int = 0
    /// Its body, if that varies.
    private var body: Data?
    private var turn: ChatTurns.Turn?
    private var refusalCount: Int = 0
    private var wasStale: Bool = false
    /// The rest of a reply in the pipeline whose operation is complete.
    private var unread: ResponseBody.AsyncIterator?
    /// An operation that has been begun from within the end of the last, and that the task must send.
    private var unsent: Schedule.Slot?

    private var now: Duration { engine.now }
    private var request: Request { workload.requests[entry] }
    private var mayResend: Bool { request.isIdempotent && request.isReplayable && workload.kind != .feed }

    init(_ workload: Workload, on engine: Engine, tally: Tally, seat: (line: Line, number: Int)?) {
        self.workload = workload
        self.engine = engine
        self.tally = tally
        let meter = ReplyMeter(workload, tally: tally)
        self.meter = meter
        lane = seat.map { Lane(on: $0.line, number: $0.number, meter: meter) }
        reuseCheck = ReuseCheck(isNeeded: workload.streamFormat != nil && !workload.request.isIdempotent)
    }

    func connect() async throws { try await lane?.connect() }

    func close() { lane?.close() }

    func run(on schedule: Schedule) async {
        // A pace has to wait for each turn, and a chat for each prompt.
        let chains = lane != nil && !schedule.isPaced && workload.chat == nil
        if chains { lane?.nextRequest = { [self] in beginNextAtOnce(of: schedule, at: $0) } }
        let yields = chains && workload.kind == .http && engine.threadCount > 1 && ThreadPolicy.stopPreemptingOthers()
        while let slot = await next(of: schedule) {
            do {
                if let chat = workload.chat { try await prepareTurn(of: chat, for: slot) }
                try await engine.wait(for: slot, of: schedule)
                try await waitForReuse(isTimed: slot.due != nil)
                try await exchange()
                if let turn, let text = meter.answer?.text { answered = (turn, String(utf8: text)) }
            } catch {
                tally.fail(with: error, answer: meter.answer, at: now)
            }
            if workload.chat != nil {
                (turn, body) = (nil, nil)
                await drain()
            }
            unread = nil
            lane?.end()
        }
        lane?.nextRequest = nil
        if yields { ThreadPolicy.restore() }
    }

    private func next(of schedule: Schedule) async -> Schedule.Slot? {
        if let slot = unsent.moveOut() { return slot }
        if let lane, !lane.hasRoom {
            // The server allows too few streams for this worker, so a rate needs another in its place.
            schedule.askForWorker()
            await lane.waitForRoom()
        }
        guard !Task.isCancelled, let slot = schedule.next(at: now) else { return nil }
        begin(slot, at: now)
        return slot
    }

    private func begin(_ slot: Schedule.Slot, at time: Duration) {
        entry = workload.entry(ofOperation: slot.number)
        refusalCount = 0
        wasStale = false
        meter.startNextReply()
        body = workload.body?(slot)
        // Making a body takes time that is not the server's.
        tally.begin(OpenOperation(slot, entry: entry, at: body == nil ? time : now))
    }

    private func prepareTurn(of chat: ChatTurns, for slot: Schedule.Slot) async throws {
        turn = try await chat.turn(forOperation: slot.number, after: answered.moveOut())
        body = turn?.body
        meter.startNextReply(to: turn)
        if slot.due == nil { tally.restartClock(at: now) }
    }

    /// Begins an operation from within the end of the last, and returns its request if that is at hand.
    private func beginNextAtOnce(of schedule: Schedule, at now: Duration) -> Lane.Outgoing? {
        guard reuseCheck.allowsReuseAtOnce, let slot = schedule.next(at: now) else { return nil }
        begin(slot, at: now)
        guard let prepared = lane?.path.requests.prepared(entry, at: now) else {
            unsent = slot
            return nil
        }
        return Lane.Outgoing(prepared, body: body)
    }

    private func waitForReuse(isTimed: Bool) async throws {
        advice = reuseCheck.advice(at: now)
        guard case .tryAfter(let pause) = advice else { return }
        try await Task.sleep(for: pause)
        if !isTimed { tally.restartClock(at: now) }
    }

    // MARK: One operation

    /// On the fast path it goes on to later operations, until one needs the task.
    private func exchange() async throws {
        try lane?.begin()
        while true {
            do {
                try await attempt()
                return reuseCheck.noteSuccess(at: now)
            } catch HTTPError.transport(let failure) {
                guard allowsResend(after: failure) else { throw HTTPError.transport(failure) }
                tally.noteResend(at: now)
                meter.startNextReply(to: turn)
            }
        }
    }

    /// The ordinary client's own replays are off, since each must be counted.
    private func allowsResend(after failure: TransportFailure) -> Bool {
        switch failure.cause {
        case .refusedStream:
            refusalCount += 1
            return request.isReplayable && refusalCount <= Call.replayLimit && !failure.mayHaveBeenSent
        case .staleConnection:
            if !mayResend, workload.streamFormat != nil { reuseCheck.noteLoss() }
            defer { wasStale = true }
            return mayResend && !wasStale
        default:
            return false
        }
    }

    private func attempt() async throws {
        guard let lane else { return try await sendThroughPipeline(over: workload.client.transport) }
        let outgoing = Lane.Outgoing(try await lane.path.requests.prepare(entry, at: now), body: body)
        let reply = try await lane.exchange(outgoing, mayReuse: advice != .connectAnew)
        // No HTTP/2 server closes without saying so.
        if lane.isMultiplexed {
            reuseCheck.noteTrial(wasReused: true)
        } else {
            noteConnection(wasReused: lane.isReused)
        }
        guard let reply else { return }
        defer { lane.path.requests.forgetCredentials() }
        try await sendThroughPipeline(over: LaneTransport(lane, firstReply: reply))
    }

    private func noteConnection(wasReused: Bool) {
        if case .tryAfter = advice { reuseCheck.noteTrial(wasReused: wasReused) }
    }

    private func sendThroughPipeline(over transport: any Transport) async throws {
        var request = request
        request.call.needsFreshConnection = wasStale || advice == .connectAnew
        if let body { request.body = .bytes(body, type: nil) }
        var client = workload.client
        client.transport = CountingTransport(
            base: transport, tally: tally, stopwatch: engine.stopwatch, isUpload: workload.kind == .upload)
        let (head, body) = try await open(request, by: client)
        if lane == nil { noteConnection(wasReused: head.metrics.reusedConnection != false) }
        meter.accept(head, at: now)
        var chunks = body.makeAsyncIterator()
        while let chunk = try await chunks.next() {
            if try chunk.withUnsafeBytes({ try meter.read($0, wireBytes: 0, at: now) }) { return unread = chunks }
        }
        try meter.finish(at: now)
    }

    private func open(_ request: Request, by client: Client) async throws -> (ResponseHead, ResponseBody) {
        guard var stream = meter.stream else {
            let (body, head) = try await client.bytes(for: request)
            return (head, body)
        }
        let response = try await stream.open(request, by: client)
        meter.stream = stream
        return (response.head, response.body)
    }

    /// The last bytes of a reply often follow `[DONE]` by a moment. Reading them keeps the connection for the next request.
    private func drain() async {
        guard unread != nil || lane?.hasUnreadReply == true else { return }
        try? await withTimeLimit(Self.drainLimit, on: ContinuousClock(), timeout: CancellationError.init) { [self] in
            while try await unread?.next() != nil {}
            try await lane?.drain()
        }
    }
}
