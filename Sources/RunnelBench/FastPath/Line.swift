import RunnelCore
import RunnelEngine

/// One of a run's connections, made anew whenever it has ended. Its lanes share it, all on one event loop.
final class Line {
    /// An attempt to connect, and the lanes that wait for it, in the order in which they came.
    private final class Attempt {
        var waiters: [ReplyTimer] = []
        var result: Result<Void, any Error>?
    }

    private struct Terms {
        /// What the server has last allowed.
        var streamLimit: Int?
        /// Whether an HTTP/2 connection has had the server's settings, or has ended without them.
        var isSettled: Bool = false
    }

    let path: FastPath
    private(set) var isMultiplexed: Bool = false
    /// The same as in `terms`, for the loop's thread, which so needs no lock.
    private(set) var laneLimit: Int

    /// `nil` if its connections are counted elsewhere.
    private let tally: Tally?
    private let terms: Condition<Terms>
    /// The last takes new requests. Those before it are finishing their streams.
    private var links: [any Link] = []
    private var attempt: Attempt?

    /// `streamLimit` is assumed until the server has said.
    init(_ path: FastPath, tally: Tally?, streamLimit: Int?) {
        self.path = path
        self.tally = tally
        terms = Condition(Terms(streamLimit: streamLimit))
        laneLimit = max(1, streamLimit ?? .max)
    }

    /// Any thread may ask.
    var streamLimit: Int? { terms.read(\.streamLimit) }

    /// The connection, if it can take a request now.
    var readyLink: (any Link)? { links.last.flatMap { $0.acceptsRequest ? $0 : nil } }

    /// Connects before the run, and learns the server's limit on streams.
    func prepare() async throws {
        do {
            guard let link = try await connect() as? HTTP2Link else { return }
            try await terms.wait { $0.isSettled }
            if case .transport(let failure) = link.session.failure as? HTTPError, failure.cause == .http1Required {
                try requireOneStream()
            }
        } catch let error as BenchmarkError {
            throw error
        } catch {
            // Its first operation will meet the same, and count it.
        }
    }

    /// Returns the connection, and makes it unless another lane is doing so.
    func link(waitingOn timer: ReplyTimer) async throws -> any Link {
        while true {
            if let readyLink { return readyLink }
            guard let attempt else { return try await connect() }
            attempt.waiters.append(timer)
            while attempt.result == nil { try await timer.wait() }
            try attempt.result?.get()
        }
    }

    /// Returns when the server allows a stream for the lane with this number, or the task is cancelled.
    func waitForRoom(forLane number: Int) async { try? await terms.wait { number < $0.streamLimit ?? .max } }

    func close() {
        for link in links { link.close() }
        links = []
    }

    private func connect() async throws -> any Link {
        let attempt = Attempt()
        self.attempt = attempt
        defer {
            self.attempt = nil
            for waiter in attempt.waiters { waiter.wake() }
        }
        do {
            let link = try await makeLink()
            links = links.filter(\.isOpen) + [link]
            attempt.result = .success(())
            return link
        } catch {
            attempt.result = .failure(error)
            throw error
        }
    }

    private func makeLink() async throws -> any Link {
        var request = path.workload.request
        request.call.timesArrivals = path.timesArrivals
        let connection = try await path.connector.openBareConnection(for: request)
        isMultiplexed = connection.speaksHTTP2
        tally?.noteConnection(isHTTP2: isMultiplexed, setUpTime: connection.metrics.setUpTime)
        guard isMultiplexed else {
            try requireOneStream()
            return HTTP1Link(connection, for: request, stopwatch: path.stopwatch)
        }
        return try HTTP2Link(connection, for: request, stopwatch: path.stopwatch) { [self] link in
            // A connection that is going away no longer says how many streams the next one will allow.
            let limit = link.acceptsRequest ? link.session.streamLimit : nil
            if let limit { laneLimit = max(1, limit) }
            terms.update { $0 = Terms(streamLimit: limit ?? $0.streamLimit, isSettled: true) }
        }
    }

    private func requireOneStream() throws {
        guard path.workload.benchmark.streams > 1 else { return }
        throw BenchmarkError.cannotMultiplex(because: "\(path.workload.request.target.peer) was reached by HTTP/1.1")
    }
}
