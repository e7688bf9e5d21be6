import RunnelCore
import RunnelWebSocket

#if os(Linux)
import RunnelCurl
#endif

/// Performs one operation after another, on a connection of its own. Only its own task uses it, one step at a time.
final class Worker: @unchecked Sendable {
    /// How long a reply may go on after an answer's ending before its connection is given up.
    private static let drainLimit: Duration = .milliseconds(20)

    private let workload: Workload
    private let schedule: Schedule
    private let tally: Tally
    private let meter: ReplyMeter
    private let mayResend: Bool
    /// The body of the current operation, if that varies.
    private var body: Data?
    private var isResend: Bool = false
    private var reuseCheck: ReuseCheck
    private var advice: ReuseCheck.Advice = .reuse
    private var socket: (any WebSocket)?
    /// The rest of a reply whose operation is complete.
    private var unread: ResponseBody.AsyncIterator?
    #if os(Linux)
    /// `nil` once a reply has needed the pipeline, since the next will too.
    private var direct: DirectConnection?
    #endif

    private var now: Duration { schedule.stopwatch.elapsed }

    init(_ workload: Workload, schedule: Schedule, tally: Tally) {
        self.workload = workload
        self.schedule = schedule
        self.tally = tally
        mayResend = workload.request.isIdempotent && workload.request.isReplayable
        reuseCheck = ReuseCheck(isNeeded: workload.streamFormat != nil && !mayResend)
        meter = ReplyMeter(workload, tally: tally)
    }

    /// Small exchanges run on an event loop, so that they are timed where their bytes are read.
    func run() async {
        #if os(Linux)
        if workload.kind != .download, workload.kind != .upload,
            let engine = workload.client.transport as? CurlTransport
        {
            // An engine that cannot start says so in each operation.
            if (try? await engine.onEventLoop { await run(onLoopOf: engine) }) != nil { return }
        }
        #endif
        await repeatOperations()
    }

    #if os(Linux)
    private func run(onLoopOf engine: CurlTransport) async {
        guard let requests = workload.direct else { return await repeatOperations() }
        direct = DirectConnection(requests, of: workload, engine: engine, meter: meter, stopwatch: schedule.stopwatch)
        defer { direct = nil }
        // A rate has to wait for each turn, and a total time limit is started by the task.
        guard schedule.rate == nil, workload.request.options.totalTimeout == nil else {
            return await repeatOperations()
        }
        direct?.nextRequest = { [self] now in beginNextAtOnce(at: now) ? requests.bytes(sending: body) : nil }
        let yields = workload.kind == .http && workload.threadCount > 1 && ThreadPolicy.stopPreemptingOthers()
        await repeatOperations()
        if yields { ThreadPolicy.restore() }
    }
    #endif

    private func repeatOperations() async {
        while !Task.isCancelled, let slot = schedule.next(at: now) {
            body = workload.body?(slot.number)
            if let due = slot.due { await wait(until: due) }
            advice = reuseCheck.advice(at: now)
            if case .tryAfter(let pause) = advice { try? await Task.sleep(for: pause) }
            guard !Task.isCancelled else { break }
            if slot.isMeasured { tally.begin(since: slot.due ?? now) }
            do {
                try await workload.kind == .ws ? roundTrip(timesHandshake: slot.due != nil) : exchange()
            } catch {
                socket = nil
                if !Task.isCancelled { tally.fail(with: error, at: now) }
            }
            if workload.chatAPI != nil { await drain() }
            unread = nil
        }
        try? await socket?.close()
    }

    private func wait(until due: Duration) async {
        defer { schedule.noteStart() }
        guard due > now else { return }
        #if os(Linux)
        if workload.usesRealTime, let engine = workload.client.transport as? CurlTransport {
            try? await engine.sleep(for: due - now)
            return
        }
        #endif
        try? await schedule.stopwatch.sleep(until: due)
    }

    /// Begins an operation from within the end of the last. Returns `false` if there is none.
    private func beginNextAtOnce(at now: Duration) -> Bool {
        guard reuseCheck.allowsReuseAtOnce, let slot = schedule.next(at: now) else { return false }
        isResend = false
        body = workload.body?(slot.number)
        // Making a body takes time that is not the server's.
        if slot.isMeasured { tally.begin(since: body == nil ? now : self.now) }
        meter.startNextReply()
        return true
    }

    // MARK: A request

    /// On a bare connection it goes on to later operations, each of which may be sent again once.
    private func exchange() async throws {
        isResend = false
        while true {
            do {
                try await attempt()
                return reuseCheck.noteSuccess(at: now)
            } catch HTTPError.transport(let failure) where failure.cause == .staleConnection && !isResend {
                guard mayResend else {
                    if workload.streamFormat != nil { reuseCheck.noteLoss() }
                    throw HTTPError.transport(failure)
                }
                tally.noteResend(at: now)
                isResend = true
            }
        }
    }

    private func attempt() async throws {
        meter.startNextReply()
        var firstReply: Response?
        #if os(Linux)
        if let direct {
            firstReply = try await direct.exchange(sending: body, mayReuse: advice != .connectAnew)
            noteConnection(wasReused: direct.isReused)
            guard firstReply != nil else { return }
            self.direct = nil
        }
        #endif
        try await sendThroughPipeline(firstReply: firstReply)
    }

    private func noteConnection(wasReused: Bool) {
        if case .tryAfter = advice { reuseCheck.noteTrial(wasReused: wasReused) }
    }

    /// `firstReply` has come already, in answer to this request.
    private func sendThroughPipeline(firstReply: Response?) async throws {
        var request = workload.request
        request.call.needsFreshConnection = isResend || advice == .connectAnew
        if let body { request.body = .bytes(body, type: nil) }
        var client = workload.client
        if workload.kind == .upload { return try await upload(request, by: client) }
        client.transport = CountingTransport(base: client.transport, firstReply: firstReply) { [self] in
            tally.add(Work(wireBytes: Int64($0)), at: now)
        }
        var chunks = try await open(request, by: client).makeAsyncIterator()
        while let chunk = try await chunks.next() {
            if try chunk.withUnsafeBytes({ try meter.read($0, wireBytes: 0, at: now) }) { return unread = chunks }
        }
        try meter.finish(at: now)
    }

    private func open(_ request: Request, by client: Client) async throws -> ResponseBody {
        guard var stream = meter.stream else { return try await client.bytes(for: request).bytes }
        let response = try await stream.open(request, by: client)
        meter.stream = stream
        noteConnection(wasReused: response.head.metrics.reusedConnection != false)
        return response.body
    }

    private func upload(_ request: Request, by client: Client) async throws {
        var request = request
        request.body = request.body?.wrapped { [self] source in
            ObservedSource(source) { self.tally.add(Work(bytes: Int64($0), wireBytes: Int64($0)), at: self.now) }
        }
        for try await _ in try await client.bytes(for: request).bytes {}
        tally.succeed(at: now)
    }

    /// The last bytes of a reply often follow `[DONE]` by a moment. Reading them keeps the connection for the next request.
    private func drain() async {
        var needsDraining = unread != nil
        #if os(Linux)
        needsDraining = needsDraining || direct?.hasUnreadReply == true
        #endif
        guard needsDraining else { return }
        try? await withTimeLimit(Self.drainLimit, on: ContinuousClock(), timeout: { CancellationError() }) { [self] in
            while try await unread?.next() != nil {}
            #if os(Linux)
            await direct?.drain()
            #endif
        }
    }

    // MARK: A message

    private func roundTrip(timesHandshake: Bool) async throws {
        if socket == nil {
            var options = WebSocketOptions()
            options.compresses = false
            options.pingInterval = .never
            socket = try await workload.client.openWebSocket(workload.request, options: options)
            if !timesHandshake { tally.restartClock(at: now) }
        }
        try await socket?.send(workload.message)
        while let reply = try await socket?.receive() {
            guard workload.isReply?(reply) != false else { continue }
            let now = now
            if workload.isReply == nil, reply != workload.message, reply.data != workload.message.data {
                tally.noteUnmatchedReply()
            }
            tally.add(Work(bytes: Int64(reply.size), wireBytes: Int64(reply.size)), at: now)
            return tally.succeed(at: now)
        }
        throw HTTPError.connectionLost("The server closed the WebSocket instead of answering.")
    }
}
