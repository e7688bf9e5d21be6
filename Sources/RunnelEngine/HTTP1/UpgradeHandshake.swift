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
        var reader = ReplyReader(ReplyParser(for: request), from: connection.body.takeSource())
        var head = try await reader.head()
        head.metrics = connection.head.metrics
        head.metrics.firstByte = stopwatch.elapsed
        guard head.status == 101 else { return Response(head: head, body: ResponseBody(source: reader)) }
        request.call.upgrade?.put(writer)
        return Response(head: head, body: ResponseBody(source: reader.rest, isFromEngine: true))
    }
}
