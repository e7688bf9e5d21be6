import RunnelCore
import RunnelEngine

/// What the bare connections of a run share. They carry prepared requests, and replies are read where they arrive.
final class FastPath: Sendable {
    /// What keeps a workload on the ordinary client.
    struct Obstacle: Error {
        /// A clause.
        let reason: String
    }

    let workload: Workload
    let requests: PreparedRequests
    let connector: any BareConnector
    let stopwatch: Stopwatch
    /// Whether replies are timed by when the kernel received them.
    let timesArrivals: Bool

    private init(_ workload: Workload, bodies: [Payload?], connector: any BareConnector, stopwatch: Stopwatch) {
        self.workload = workload
        self.connector = connector
        self.stopwatch = stopwatch
        requests = PreparedRequests(of: workload, bodies: bodies)
        timesArrivals = workload.streamFormat != nil && workload.usesRealTime
    }

    /// Returns the path or an obstacle's reason; for WebSockets neither. Throws for a request that cannot be sent at all.
    static func choose(for workload: Workload, on engine: Engine) async throws -> (path: FastPath?, obstacle: String?) {
        let client = workload.client
        let requests = try workload.requests.map(client.prepared)
        guard workload.kind != .ws else { return (nil, nil) }
        do {
            guard let connector = client.transport as? any BareConnector else {
                throw Obstacle(reason: "the client's engine has no bare connections")
            }
            guard client.middleware.allSatisfy({ ($0 as? any SteadyMiddleware)?.isSteady == true }) else {
                throw Obstacle(reason: "logging or other middleware must see each request")
            }
            if let reason = connector.obstacleToBareConnection(for: requests[0]) { throw Obstacle(reason: reason) }
            var bodies: [Payload?] = []
            for request in requests {
                bodies.append(try await PreparedRequest.body(of: request, generated: workload.generatedBody))
            }
            return (FastPath(workload, bodies: bodies, connector: connector, stopwatch: engine.stopwatch), nil)
        } catch let obstacle as Obstacle {
            return (nil, obstacle.reason)
        }
    }

    /// Gets any token now, so that no operation waits for the first. One that cannot be got fails each operation.
    func prepare() async { _ = try? await requests.prepare(0, at: stopwatch.elapsed) }

    func finish() async { await requests.saveCredentials() }
}
