import RunnelCore
import RunnelEngine

/// A workload's requests as the client's pipeline last made them, with its token and its cookies.
final class PreparedRequests: Sendable {
    private struct Entry {
        let request: PreparedRequest
        let generation: Int
        let expiry: Duration
    }

    private struct State {
        var entries: [Entry?]
        /// It grows whenever credentials may have changed.
        var generation: Int = 0
    }

    /// Carries a request out of the pipeline in place of sending it.
    private struct Arrival: Error {
        let request: Request
    }

    /// How late the expiry of a token or a cookie may be noticed.
    private static let lifetime: Duration = .seconds(1)

    private let workload: Workload
    private let bodies: [Payload?]
    private let middleware: [any SteadyMiddleware]
    private let state: Locked<State>

    /// `bodies` are those of the workload's requests.
    init(of workload: Workload, bodies: [Payload?]) {
        self.workload = workload
        self.bodies = bodies
        middleware = workload.client.middleware.compactMap { $0 as? any SteadyMiddleware }
        state = Locked(State(entries: Array(repeating: nil, count: bodies.count)))
    }

    /// Whether a 401 may be answered with a new token.
    var hasCredentials: Bool { !middleware.isEmpty }

    /// Returns `nil` if the pipeline has to make the request anew.
    func prepared(_ index: Int, at now: Duration) -> PreparedRequest? {
        state.withLock { state in
            guard let entry = state.entries[index], entry.generation == state.generation, now < entry.expiry else {
                return nil
            }
            return entry.request
        }
    }

    func prepare(_ index: Int, at now: Duration) async throws -> PreparedRequest {
        if let request = prepared(index, at: now) { return request }
        let generation = state.withLock { $0.generation }
        let request = PreparedRequest(try await rehearse(workload.requests[index]), body: bodies[index])
        let entry = Entry(
            request: request, generation: generation, expiry: hasCredentials ? now + Self.lifetime : .never)
        state.withLock { $0.entries[index] = entry }
        return request
    }

    /// Shows the middleware a reply that does not pass through it.
    func learn(from head: ResponseHead, answering request: Request) {
        for step in middleware where step.learn(from: head, answering: request.target) { forgetCredentials() }
    }

    func forgetCredentials() {
        if hasCredentials { state.withLock { $0.generation += 1 } }
    }

    /// As in the pipeline, a save that fails is reported by the next.
    func saveCredentials() async {
        for step in middleware { try? await step.save() }
    }

    private func rehearse(_ request: Request) async throws -> Request {
        var client = workload.client
        client.transport = ClosureTransport { throw Arrival(request: $0) }
        do {
            _ = try await client.sendUnchecked(request)
        } catch let arrival as Arrival {
            // A token from a command may hold anything.
            try arrival.request.validate()
            return arrival.request
        }
        throw HTTPError.invalidRequest("A middleware answered a benchmark's request by itself.")
    }
}
