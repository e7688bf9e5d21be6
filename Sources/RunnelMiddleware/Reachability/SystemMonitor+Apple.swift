#if canImport(Network)
import Dispatch
import Network

enum SystemMonitor {
    @Sendable static func watch(_ continuation: AsyncThrowingStream<NetworkStatus, any Error>.Continuation) {
        let monitor: NWPathMonitor = NWPathMonitor()
        monitor.pathUpdateHandler = { path in
            continuation.yield(
                NetworkStatus(
                    isReachable: path.status == .satisfied, isExpensive: path.isExpensive,
                    isConstrained: path.isConstrained))
        }
        continuation.onTermination = { _ in monitor.cancel() }
        monitor.start(queue: DispatchQueue(label: "runnel.reachability"))
    }
}
#endif
