import RunnelCore

/// Lets the pipeline finish an operation that has begun on a lane. Its tasks run on the lane's event loop too.
///
/// It answers with the reply that has come already. What follows stays on the lane if it can, so that a redirect or a
/// new token opens no further connection.
final class LaneTransport: Transport, @unchecked Sendable {
    private let lane: Lane
    private let beginsOperations: Bool
    private var firstReply: Response?

    /// Without a `firstReply`, each request is an operation of its own.
    init(_ lane: Lane, firstReply: Response?) {
        self.lane = lane
        self.firstReply = firstReply
        beginsOperations = firstReply == nil
    }

    func send(_ request: Request) async throws -> Response {
        if let reply = firstReply.moveOut(), !isOutdated(reply, for: request) { return reply }
        let workload = lane.path.workload
        // Reading an upload's body here would count it as sent.
        guard request.target.origin == workload.request.target.origin, workload.kind != .upload else {
            return try await workload.client.transport.send(request)
        }
        try request.validate()
        if beginsOperations { try lane.begin() }
        let prepared = PreparedRequest(request, body: try await PreparedRequest.body(of: request))
        guard let reply = try await lane.exchange(Lane.Outgoing(prepared, body: nil), handsOver: true) else {
            throw CancellationError()
        }
        return reply
    }

    /// Another worker may have got a new token meanwhile, which must not be taken for the one that was refused.
    private func isOutdated(_ reply: Response, for request: Request) -> Bool {
        reply.head.status == .unauthorized
            && request.headers[.authorization] != lane.sent?.request.headers[.authorization]
    }
}
