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

    /// Throws for a request that cannot be sent on either path.
    static func choose(for workload: Workload, on engine: Engine) async throws -> Result<FastPath, Obstacle> {
        let client = workload.client
        let requests = try workload.requests.map(client.prepared)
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
            return .success(FastPath(workload, bodies: bodies, connector: connector, stopwatch: engine.stopwatch))
        } catch let obstacle as Obstacle {
            return .failure(obstacle)
        }
    }

    /// Gets any token now, so that no operation waits for the first. One that cannot be got fails each operation.
    func prepare() async { _ = try? await requests.prepare(0, at: stopwatch.elapsed) }

    func finish() async { await requests.saveCredentials() }
}
