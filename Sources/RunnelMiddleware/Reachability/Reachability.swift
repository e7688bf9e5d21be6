import RunnelCore

/// Whether there is a way out to the network. It says nothing of any one server.
public struct NetworkStatus: Hashable, Sendable {
    /// On Linux, whether there is a default route over a link that is up.
    public var isReachable: Bool
    /// Whether the way out is cellular or a hotspot. Only Apple platforms tell.
    public var isExpensive: Bool
    /// Whether Low Data Mode is on. Only Apple platforms tell.
    public var isConstrained: Bool

    /// Makes a status.
    public init(isReachable: Bool, isExpensive: Bool = false, isConstrained: Bool = false) {
        self.isReachable = isReachable
        self.isExpensive = isExpensive
        self.isConstrained = isConstrained
    }
}

/// The network's status now, and then each change. Watching stops when the loop is left.
public struct Reachability: AsyncSequence, Sendable {
    private let watch: @Sendable (AsyncThrowingStream<NetworkStatus, any Error>.Continuation) -> Void

    /// Watches the system: by netlink on Linux, and by `NWPathMonitor` on Apple platforms.
    public init() { watch = SystemMonitor.watch }

    /// Stands in for the system in a test. `watch` is called for each loop, and yields the statuses.
    public init(_ watch: @escaping @Sendable (AsyncThrowingStream<NetworkStatus, any Error>.Continuation) -> Void) {
        self.watch = watch
    }

    /// Starts watching. A reader that falls behind gets the latest status.
    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(base: AsyncThrowingStream(bufferingPolicy: .bufferingNewest(1), watch).makeAsyncIterator())
    }

    /// Skips a status that equals the one before.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate var base: AsyncThrowingStream<NetworkStatus, any Error>.AsyncIterator
        fileprivate var last: NetworkStatus?

        /// The next status that differs.
        public mutating func next() async throws -> NetworkStatus? {
            while let status = try await base.next() {
                guard status != last else { continue }
                last = status
                return status
            }
            try Task.checkCancellation()
            return nil
        }
    }
}
