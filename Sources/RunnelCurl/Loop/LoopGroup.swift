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
        if !isShutDown, let current = running.first(where: \.loop.isCurrent) { return current }
        let next = try loop(nextIndex)
        nextIndex = (nextIndex + 1) % max(1, configuration.eventLoopCount)
        return next
    }

    mutating func loop(_ number: Int) throws -> MultiHandle {
        guard !isShutDown else { throw HTTPError.shutDown(mayHaveBeenSent: false) }
        while running.count <= number { running.append(try MultiHandle.start(configuration)) }
        return running[number]
    }

    /// Hands out no more loops, and returns those that have started.
    mutating func shutDown() -> [MultiHandle] {
        isShutDown = true
        return running
    }
}
