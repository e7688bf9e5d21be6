/// A cap on bytes a second, up and down together, over all the requests that share this value.
public final class RateLimit: Sendable {
    /// The most bytes that pass at once: a tenth of a second's worth.
    package let burst: Int

    package let bytesPerSecond: Int
    private let stopwatch: Stopwatch
    /// When the bytes let through so far will have been paid for.
    private let paidUntil: Locked<Duration> = Locked(.zero)

    /// Makes a limit of at least one byte a second.
    public init(bytesPerSecond: Int, clock: any Clock<Duration> = ContinuousClock()) {
        self.bytesPerSecond = max(bytesPerSecond, 1)
        burst = max(bytesPerSecond / 10, 1)
        stopwatch = Stopwatch(clock)
    }

    fileprivate func pace(_ source: any ChunkSource, for request: Request) -> any ChunkSource {
        ObservedSource(source, step: burst) { count in
            // The engine may have finished long ago, and with it its watch over the time.
            if request.call.deadline?.remaining == .zero {
                throw request.timeout(.totalTimeout, mayHaveBeenSent: true)
            }
            try await self.admit(count)
        }
    }

    /// Waits until `count` more bytes may pass.
    func admit(_ count: Int) async throws {
        let now = stopwatch.elapsed
        let due = paidUntil.withLock { time in
            // A little credit makes up for late wake-ups; more would let a pause turn into a burst.
            time = max(time, now - .milliseconds(100)) + .seconds(Double(count) / Double(bytesPerSecond))
            return time
        }
        if due > now { try await stopwatch.sleep(until: due) }
    }
}

extension Request {
    /// This request with ``RequestOptions/rateLimit`` applied to its body.
    func paced() -> Request {
        guard let limit = options.rateLimit else { return self }
        var paced = self
        paced.body = body?.wrapped { limit.pace($0, for: self) }
        return paced
    }
}

extension Response {
    /// Applies ``RequestOptions/rateLimit`` to the bytes as they are on the wire.
    mutating func pace(for request: Request) {
        guard let limit = request.options.rateLimit else { return }
        if let slot = request.call.upgrade, let writer = slot.take() {
            slot.put(PacedWriter(base: writer, limit: limit))
        }
        body = ResponseBody(source: limit.pace(body.makeAsyncIterator(), for: request))
    }
}

/// A message is queued whole, so its sender pays for it afterwards.
private struct PacedWriter: ConnectionWriter {
    let base: any ConnectionWriter
    let limit: RateLimit
    let unpaidBytes: Locked<Int> = Locked(0)

    var backlog: Int { base.backlog }

    func write(_ bytes: [UInt8]) {
        unpaidBytes.withLock { $0 += bytes.count }
        base.write(bytes)
    }

    func hasBacklog(atMost count: Int) -> Bool { unpaidBytes.current == 0 && base.hasBacklog(atMost: count) }

    func waitForBacklog(atMost count: Int) async throws {
        try await limit.admit(unpaidBytes.replace(with: 0))
        try await base.waitForBacklog(atMost: count)
    }

    func setIdleTimerPaused(_ isPaused: Bool) { base.setIdleTimerPaused(isPaused) }

    func close() { base.close() }

    func startReader(lendingTo receiver: (any ByteReceiver & Sendable)?, _ read: @escaping @Sendable () async -> Void)
        -> Task<Void, Never>
    {
        base.startReader(lendingTo: receiver, read)
    }
}
