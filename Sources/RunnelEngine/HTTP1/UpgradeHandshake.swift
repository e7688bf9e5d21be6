import RunnelCore

/// One HTTP/1.1 request over a bare connection. A 101 hands the connection on; any other reply is an ordinary response.
package struct UpgradeHandshake {
    private let request: Request
    private let stopwatch: Stopwatch = Stopwatch()

    package init(_ request: Request) throws {
        guard request.body == nil else { throw HTTPError.invalidRequest("A handshake cannot have a body.") }
        self.request = request
    }

    /// Sends the request over `connection`, whose body is the peer's bytes, and returns at the reply's head.
    package func perform(over connection: Response, writer: any ConnectionWriter) async throws -> Response {
        writer.write(request.wireHead)
        var wire = WireReader(base: connection.body.takeSource(), peer: request.target.peer)
        var reader = HeadReader(for: request)
        while true {
            let line = try await wire.line(limit: request.options.headLimit)
            guard var head = try line.withUnsafeBytes({ try reader.read($0, at: stopwatch.elapsed) }) else { continue }
            let firstByte = head.metrics.firstByte
            head.metrics = connection.head.metrics
            head.metrics.firstByte = firstByte
            guard head.status == 101 else { return Response(head: head, body: wire.body(after: head)) }
            request.call.upgrade?.put(writer)
            let rest = wire.held.isEmpty ? wire.base : wire
            return Response(head: head, body: ResponseBody(source: rest, isFromEngine: true))
        }
    }
}
