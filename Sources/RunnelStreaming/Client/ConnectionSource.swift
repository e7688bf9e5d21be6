import RunnelCore
import RunnelQuery

/// Drives a stream through one connection after another. It acts only while its reader waits, so it needs no task.
final class ConnectionSource: BatchSource {
    private enum State {
        case disconnected
        case open
        /// The connection has ended cleanly, and its last elements have been handed over.
        case drained
        /// The server has said that there is no more.
        case noContent
    }

    private let format: StreamFormat
    private let original: Request
    private let client: Client
    private let controls: ConnectionControls
    private let reconnects: Bool
    private let maxEventSize: Int
    private let report: @Sendable (StreamState) -> Void
    private var reader: StreamReader
    private var call: Call
    private var state: State = .disconnected
    private var chunks: ResponseBody.AsyncIterator?
    private var heldEnd: HeldEnd = HeldEnd()
    private var lastHead: ResponseHead?

    init(
        _ format: StreamFormat, of request: Request, by client: Client, options: StreamOptions,
        controls: ConnectionControls
    ) {
        var request = client.located(request, for: .stream)
        let isGet = request.method == .get
        switch format {
        case .events:
            var defaults = format.headers
            defaults.remove(where: request.options.omittedHeaders.contains)
            request.headers.fill(from: defaults)
            let lastEventID = options.lastEventID ?? request.headers[.lastEventID]
            request.headers[.lastEventID] = nil
            reader = .events(options, lastEventID: lastEventID, failures: request.defaultFailureEvents)
            reconnects = options.reconnects ?? isGet
            controls.tracker?.startIfNew(at: lastEventID)
        case .lines:
            reader = .lines(options)
            reconnects = options.reconnects ?? (isGet && controls.tracker != nil)
        }
        call = Call(connecting: &request, reconnects: reconnects, policy: options.retry, clock: client.clock)
        original = request
        self.client = client
        maxEventSize = options.maxEventSize
        report = options.onStateChange ?? { _ in }
        self.format = format
        self.controls = controls
    }

    deinit { report(.closed) }

    func head() async throws -> ResponseHead? {
        while case .disconnected = state {
            do { try await connect() } catch { try await waitToReconnect(after: error) }
        }
        return lastHead
    }

    func next() async throws -> Batch? {
        if case .drained = state { try await waitToReconnect(after: nil) }
        while true {
            do {
                if case .disconnected = state { try await connect() }
                return try await read()
            } catch {
                try await waitToReconnect(after: error)
            }
        }
    }

    // MARK: Connecting

    /// A task keeps its deepest stack for life, so the pipeline runs on one that ends.
    private func connect() async throws {
        let request = try nextRequest()
        report(.connecting)
        let client = client
        let expectsEvents = format == .events
        async let opening = Opening(request, by: client, expectsEvents: expectsEvents)
        begin(try await opening)
    }

    private func nextRequest() throws -> Request {
        var request = original
        if let tracker = controls.tracker {
            request = try tracker.beginConnection(for: original)
            reader.parser = reader.parser.restarted(from: tracker.firstEventID)
        } else if let eventID = reader.parser.position, !eventID.isEmpty {
            request.headers[.lastEventID] = eventID
        }
        request.call.purpose = .stream
        request.call.retrier = .job
        request.call.deadline = original.call.deadline
        return request
    }

    private func begin(_ opening: Opening) {
        lastHead = opening.head
        guard opening.content != .none else {
            state = .noContent
            return
        }
        if opening.content == .json { reader.parser = WholeBodyParser(replacing: reader.parser, limit: maxEventSize) }
        chunks = opening.body.makeAsyncIterator()
        state = .open
        call.recordOpen()
        report(.open(opening.head))
    }

    // MARK: Reading

    private func read() async throws -> Batch {
        if case .noContent = state { return Batch(end: reader.endWithoutMarker) }
        if let batch = heldEnd.release(wasReplay: controls.tracker?.lastAdmission == .replay) { return screened(batch) }
        guard let chunk = try await chunks?.next() else { return try lastBatch() }
        return screened(chunk.withUnsafeBytes { reader.read($0) })
    }

    /// Not inlined, since an async frame would keep its large values for as long as a stream is open.
    @inline(never)
    private func screened(_ batch: Batch) -> Batch {
        var batch = batch
        let rest = reader.screen(&batch)
        if controls.tracker == nil {
            if !batch.entries.isEmpty { call.recordProgress() }
        } else if let rest {
            // Only the tracker can tell a replay, which is no progress and no end.
            heldEnd.hold(&batch, rest: rest)
        }
        return batch
    }

    @inline(never)
    private func lastBatch() throws -> Batch {
        var batch = try reader.finish()
        if controls.tracker == nil {
            if !batch.entries.isEmpty { call.recordProgress() }
        } else if batch.endsWithCutJSONLine {
            throw HTTPError.connectionLost("The stream from \(original.target.peer) ended in the middle of a line.")
        }
        if batch.messageCount == 0, controls.tracker?.lastAdmission != .new { batch.end = heldEnd.replayedEnd }
        if !reconnects { batch.end = batch.end ?? reader.endWithoutMarker }
        state = .drained
        return batch
    }

    /// `error` is `nil` after a clean end. Throws if no further connection is allowed.
    private func waitToReconnect(after error: (any Error)?) async throws {
        chunks = nil
        heldEnd = HeldEnd()
        state = .disconnected
        reader.parser = reader.parser.restarted(from: nil)
        call.reconnectionTime = reader.parser.reconnectionTime
        if controls.tracker?.endConnection() == .madeProgress { call.recordProgress() }
        let cause =
            error ?? HTTPError.connectionLost("\(original.target.peer) ended the stream, and no retries are left.")
        guard controls.mayReconnect() else { throw cause }
        try await call.waitToRetry(after: cause, sending: original) { report(.waiting(delay: $0, error: error)) }
    }
}

extension Batch {
    /// A gateway may end its reply cleanly in the middle of a line. A feed with a position can fetch that line again.
    fileprivate var endsWithCutJSONLine: Bool {
        guard let last = entries.last, last.kind == .line else { return false }
        return withData(of: last) { $0.trimmed.first?.isOne(of: "{[") == true && JSONValue($0) == nil }
    }
}
