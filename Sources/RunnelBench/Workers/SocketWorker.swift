import RunnelCore
import RunnelWebSocket

/// Sends one message after another over a WebSocket of its own, and waits for each reply.
final class SocketWorker: Worker, @unchecked Sendable {
    private let benchmark: Benchmark
    private let client: Client
    private let request: Request
    private let engine: Engine
    private let tally: Tally
    /// For each message, and not for the whole connection.
    private let timeLimit: Duration?
    private var socket: (any WebSocket)?

    init(_ workload: Workload, on engine: Engine, tally: Tally) {
        var (client, request) = (workload.client, workload.request)
        timeLimit = request.options.totalTimeout.moveOut()
        client.options.totalTimeout = nil
        benchmark = workload.benchmark
        self.client = client
        self.request = request
        self.engine = engine
        self.tally = tally
    }

    func connect() async { _ = try? await open() }

    func run(on schedule: Schedule) async {
        while !Task.isCancelled, let slot = schedule.next(at: engine.now) {
            let message = benchmark.message ?? numbered(slot.number)
            tally.begin(OpenOperation(slot, entry: 0, at: engine.now))
            do {
                if slot.due != nil { try await engine.wait(for: slot, of: schedule) }
                guard let timeLimit else {
                    try await roundTrip(message, timesHandshake: slot.due != nil)
                    continue
                }
                try await withTimeLimit(timeLimit, on: client.clock, timeout: { self.timeout(after: timeLimit) }) {
                    try await self.roundTrip(message, timesHandshake: slot.due != nil)
                }
            } catch {
                socket = nil
                tally.fail(with: error, at: engine.now)
            }
        }
    }

    /// Each message that is still there after the close is one more than was sent.
    func close() async {
        guard let socket = socket.moveOut() else { return }
        try? await socket.close()
        guard benchmark.message != nil, benchmark.isReply == nil else { return }
        var count = 0
        while (try? await socket.receive()) != nil { count += 1 }
        tally.noteExtraMessages(count)
    }

    private func open() async throws -> any WebSocket {
        let start = engine.now
        let opened = try await client.openWebSocket(request, options: .underLoad)
        tally.noteConnection(isHTTP2: false, setUpTime: engine.now - start)
        socket = opened
        return opened
    }

    private func roundTrip(_ message: WebSocketMessage, timesHandshake: Bool) async throws {
        let isNew = socket == nil
        let socket = if let socket { socket } else { try await open() }
        if isNew, !timesHandshake { tally.restartClock(at: engine.now) }
        try await socket.send(message)
        var firstOther: Duration?
        while let reply = try await socket.receive() {
            let now = engine.now
            if accepts(reply, to: message) {
                tally.add(Work(bytes: Int64(reply.size), wireBytes: Int64(reply.size)), at: now)
                return tally.succeed(at: now)
            }
            // Other messages keep the connection from being idle, and must not keep the wait from ending.
            firstOther = firstOther ?? now
            guard now - (firstOther ?? now) < request.idleLimit else { throw timeout(after: request.idleLimit) }
        }
        throw HTTPError.connectionLost("The server closed the WebSocket instead of answering.")
    }

    private func accepts(_ reply: WebSocketMessage, to message: WebSocketMessage) -> Bool {
        if let isReply = benchmark.isReply { return isReply(reply) }
        if reply == message || reply.data == message.data { return true }
        tally.noteUnmatchedReply()
        return benchmark.message != nil
    }

    /// A message that is too short for its number has the last digits.
    private func numbered(_ number: Int) -> WebSocketMessage {
        let size = max(0, benchmark.size ?? 64)
        let digits = String(number).utf8.suffix(size)
        return .text(String(utf8: Array(repeating: UInt8(ascii: "x"), count: size - digits.count) + digits))
    }

    private func timeout(after limit: Duration) -> HTTPError {
        let reason = "No reply to a message came from \(request.target.peer) within \(limit.asText)."
        return .transport(TransportFailure(.timeout, reason, cause: limit == timeLimit ? .totalTimeout : .idleTimeout))
    }
}

extension WebSocketOptions {
    /// Compression and pings would be work that nobody has asked to measure.
    static let underLoad: WebSocketOptions = {
        var options = WebSocketOptions()
        options.compresses = false
        options.pingInterval = .never
        return options
    }()
}
