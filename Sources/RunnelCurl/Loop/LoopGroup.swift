import RunnelCore
import RunnelEngine

/// The event loops of one engine, each with its multi handle. They start when they are first needed.
struct LoopGroup {
    private let configuration: CurlTransport.Configuration
    private(set) var running: [MultiHandle] = []
    private var nextIndex: Int = 0
    private var isShutDown: Bool = false

    init(_ configuration: CurlTransport.Configuration) { self.configuration = configuration }

    /// The caller's own loop if it runs on one, which spares thread hops; or else each loop in turn.
    mutating func next() throws -> MultiHandle {
        guard !isShutDown else { throw HTTPError.shutDown(mayHaveBeenSent: false) }
        if let current = running.first(where: \.loop.isCurrent) { return current }
        if nextIndex == running.count { running.append(try MultiHandle.start(configuration)) }
        defer { nextIndex = (nextIndex + 1) % max(1, configuration.eventLoopCount) }
        return running[nextIndex]
    }

    /// Hands out no more loops, and returns those that have started.
    mutating func shutDown() -> [MultiHandle] {
        isShutDown = true
        return running
    }
}
