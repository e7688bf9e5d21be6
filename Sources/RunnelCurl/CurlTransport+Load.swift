import RunnelCore
import RunnelEngine

// What a benchmark needs of the engine.
extension CurlTransport {
    /// The most I/O threads.
    package var eventLoopCount: Int { max(1, configuration.eventLoopCount) }

    /// The processor time that each I/O thread has had.
    package var eventLoopTimes: [Duration] { loops.current.running.map(\.loop.processorTime) }

    /// What runs tasks on the I/O thread with this number.
    package func eventLoop(_ number: Int) async throws -> any TaskExecutor {
        try await reserveDescriptors()
        return try loops.withLock { try $0.loop(number) }.taskExecutor
    }

    /// Sleeps on the event loop's own timer if the caller is on one. It may end early if the engine shuts down.
    package func sleep(for span: Duration) async throws {
        guard let multi = loops.withLock({ $0.running.first(where: \.loop.isCurrent) }) else {
            return try await Task.sleep(for: span)
        }
        let sleeper = LoopSleepers.Sleeper(until: .now + span.clamped)
        multi.add(sleeper)
        try await sleeper.sleep()
    }

    /// Lets the I/O threads read sockets a moment late, many at a time, which suits bytes that are timed by the kernel.
    /// That spares a wake-up for each of thousands of small messages.
    package func setGathersArrivals(_ isOn: Bool) {
        for multi in loops.current.running { multi.setGathersArrivals(isOn) }
    }
}

extension CurlTransport: BareConnector {
    package func obstacleToBareConnection(for request: Request) -> String? {
        let isSecure = request.target.scheme == "https"
        // Only a plain tunnel through a proxy carries the bytes that the server would get without one.
        if let proxy = configuration.proxy(for: request.target), proxy.usesTLS || !(isSecure || proxy.isSOCKS) {
            return "the requests go through a proxy"
        }
        guard configuration.offersHTTP2(for: request) else { return nil }
        guard HTTP2Session.isAvailable else { return "this system lacks libnghttp2" }
        return isSecure && !TLSSession.isAvailable ? "this system's libcurl does not use OpenSSL" : nil
    }

    package func openBareConnection(for request: Request) async throws -> any BareConnection {
        let offersHTTP2 = configuration.offersHTTP2(for: request)
        var request = request
        request.call.purpose = .upgrade
        request.body = nil
        let (exchange, multi) = try makeExchange(for: request)
        try start(
            exchange, on: multi, writer: TunnelWriter(for: exchange, on: multi, use: .bare(offersHTTP2: offersHTTP2)))
        return BareTunnel(try await exchange.response(), of: exchange, on: multi, offersHTTP2: offersHTTP2)
    }

    package func makeReplyTimer(for request: Request) throws -> ReplyTimer {
        let (exchange, multi) = try makeExchange(for: request)
        return try ReplyTimer(exchange) { work in multi.post { $0.catchUp(on: exchange, then: work) } }
    }
}
