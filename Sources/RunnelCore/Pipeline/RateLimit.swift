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

    /// Waits until `count` more bytes may pass.
    func admit(_ count: Int) async throws {
        let now: Duration = stopwatch.elapsed
        let due: Duration = paidUntil.withLock { time in
            // A little credit makes up for late wake-ups; more would let a pause turn into a burst.
            time = max(time, now - .milliseconds(100)) + .seconds(Double(count) / Double(bytesPerSecond))
            return time
        }
        if due > now { try await stopwatch.sleep(until: due) }
    }
}

/// Applies ``RequestOptions/rateLimit`` to the bytes as they are on the wire.
struct RateLimitStep: Middleware {
    func intercept(_ request: Request, next: Next) async throws -> Response {
        guard let limit = request.options.rateLimit else { return try await next(request) }
        var paced: Request = request
        paced.body = request.body.map { body in
            RequestBody(length: body.length, contentType: body.contentType, isReplayable: body.isReplayable) {
                PacedSource(base: try body.open(), limit: limit, request: request)
            }
        }
        var response: Response = try await next(paced)
        response.outlet = response.outlet.map { PacedOutlet(base: $0, limit: limit) }
        response.body = ResponseBody(
            source: PacedSource(base: response.body.makeAsyncIterator(), limit: limit, request: request))
        return response
    }

    /// A message is queued whole, so its sender pays for it afterwards.
    private struct PacedOutlet: ByteOutlet {
        let base: any ByteOutlet
        let limit: RateLimit
        let owed: Locked<Int> = Locked(0)

        var backlog: Int { base.backlog }

        func enqueue(_ bytes: [UInt8]) throws {
            owed.withLock { $0 += bytes.count }
            try base.enqueue(bytes)
        }

        func drain(to count: Int) async throws {
            try await limit.admit(owed.replace(with: 0))
            try await base.drain(to: count)
        }
    }

    private struct PacedSource: ChunkSource {
        var base: any ChunkSource
        let limit: RateLimit
        let request: Request
        var held: Data = Data()

        mutating func next() async throws -> Data? {
            if held.isEmpty {
                guard let chunk = try await base.next() else { return nil }
                held = chunk
            }
            // The engine may have finished long ago, and with it its watch over the time.
            if request.options.deadline?.remaining == .zero {
                throw request.timeout(.totalTimeout, mayHaveBeenSent: true)
            }
            let piece: Data = held.prefix(limit.burst)
            held = held.dropFirst(piece.count)
            try await limit.admit(piece.count)
            return piece
        }
    }
}
