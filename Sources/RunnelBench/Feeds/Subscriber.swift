import RunnelCore
import RunnelStreaming
import RunnelWebSocket

/// Follows a feed as `runnel sse` does, and notes each mark that arrives. It stays on one I/O thread.
final class Subscriber: BodyBorrower, MessageBorrower, @unchecked Sendable {
    private let audience: Audience.Plan
    private let ledger: Locked<DeliveryLedger>
    private let lane: Lane?
    /// Set while it runs.
    private var watcher: FeedWatcher?
    /// A message that comes 16,000 or more after its turn may stay lost, and be taken for a repeat.
    private var seen = NumberSet(gapLimit: 256)
    private var connectingSince: Duration = .zero
    private var hasConnected: Bool = false
    /// When the kernel received the bytes that are being read, if that is known.
    private var arrival: Duration?

    private var now: Duration { audience.engine.now }

    init(in audience: Audience.Plan, ledger: Locked<DeliveryLedger>) {
        self.audience = audience
        self.ledger = ledger
        lane = audience.fastPath.map { Lane(on: Line($0, tally: nil, streamLimit: nil), number: 0, meter: nil) }
    }

    /// Returns when it has failed for good, or its task is cancelled.
    func run() async {
        let watcher = makeWatcher()
        self.watcher = watcher
        do {
            try await open(watcher)
            lane?.borrower = self
            try await watcher.watch()
            throw HTTPError.connectionLost("\(audience.request.target.peer) has ended a subscription for good.")
        } catch  where !Task.isCancelled {
            ledger.withLock { $0.noteFailure(error, hasConnected: hasConnected, at: now) }
        } catch {}
        self.watcher = nil
        lane?.borrower = nil
        lane?.end()
        lane?.close()
    }

    /// The first message waits for every subscriber, so a server that never answers must not hold it up for long.
    private func open(_ watcher: FeedWatcher) async throws {
        let (limit, peer) = (audience.request.options.connectLimit, audience.request.target.peer)
        let reason = "\(peer) did not accept a subscriber within \(limit.asText)."
        try await withTimeLimit(limit, on: ContinuousClock()) {
            HTTPError.transport(TransportFailure(.timeout, reason, cause: .connectTimeout))
        } _: {
            try await watcher.open()
        }
    }

    @inline(never)
    private func makeWatcher() -> FeedWatcher {
        let feed = audience.options
        var options = StreamOptions(reconnects: true, retry: feed.retry) { [self] in note($0) }
        options.positionParameter = feed.cursorParameter
        options.checksErrors = false
        options.acceptsLines = true
        var client = audience.client
        if let lane { client.transport = LaneTransport(lane, firstReply: nil) }
        guard audience.isSocket else { return makeWatcher(of: client.events(for: audience.request, options: options)) }
        let borrower = audience.engine.lendsThreads ? self : nil
        let plan = FeedPlan(.socket, request: audience.request, options: options, clock: client.clock) { [client] _ in
            SubscriptionSocket(by: client, subscription: feed.subscription, borrower: borrower)
        }
        return makeWatcher(of: Feed<Never>(plan, isVerbatim: true) { _, _, _ in nil })
    }

    private func makeWatcher<Element>(of feed: Feed<Element>) -> FeedWatcher {
        let hasCursor = audience.options.cursor != nil
        return FeedWatcher(hasCursor ? feed.resuming(with: .inspected) : feed, readsJSON: hasCursor, inspect: inspector)
    }

    /// Made outside the generic method, it needs no context but `self`, which is in the working set.
    private var inspector: (FeedMessage) -> Inspection { { self.inspect($0) } }

    // MARK: Messages

    private func inspect(_ message: FeedMessage) -> Inspection {
        var inspection = Inspection(look(at: message.data) ? .wanted : .unwanted)
        if let json = message.json { inspection.position = audience.options.cursor?(json) }
        return inspection
    }

    var workingSet: [AnyObject]? { watcher.map { [self] + $0.workingSet } }

    func read(lent bytes: UnsafeRawBufferPointer, at time: Duration) throws {
        try reading(at: time) { try watcher?.read(lent: bytes) }
    }

    func read(lent messages: [WebSocketMessage], age: Duration) throws {
        guard let watcher else { return }
        try reading(at: now - age) {
            guard watcher.isRoutine else { return try watcher.read(lent: Batch(messages)) }
            // No cursor is in use then, and a socket has no event IDs. So these need no batch.
            for message in messages { message.withBytes { _ = look(at: $0) } }
        }
    }

    private func reading(at time: Duration, _ read: () throws -> Void) rethrows {
        arrival = time
        defer { arrival = nil }
        try read()
    }

    /// Returns whether the message has a mark.
    private func look(at message: UnsafeRawBufferPointer) -> Bool {
        var hasMark = false
        audience.marks.forEach(in: message) { mark in
            hasMark = true
            let (isFirst, time) = (seen.insert(mark.number), arrival ?? now)
            ledger.withLock { $0.noteArrival(of: mark, isFirst: isFirst, at: time) }
        }
        return hasMark
    }

    // MARK: Connections

    private func note(_ state: StreamState) {
        switch state {
        case .connecting:
            connectingSince = now
        case .open(let head):
            let isHTTP2 = lane?.isMultiplexed ?? (head.version == "HTTP/2")
            ledger.withLock {
                $0.noteConnection(isFirst: !hasConnected, isHTTP2: isHTTP2, setUpTime: now - connectingSince)
            }
            hasConnected = true
        case .waiting:
            lane?.end()
        case .closed:
            break
        }
    }
}
