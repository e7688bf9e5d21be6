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
        writer.write(head)
        var wire = WireReader(base: connection.body.takeSource(), peer: request.target.peer)
        var reader = HeadReader(for: request)
        while true {
            let line = try await wire.line(limit: request.options.headLimit)
            guard var head = try line.withUnsafeBytes({ try reader.read($0, at: stopwatch.elapsed) }) else { continue }
            let firstByte = head.metrics.firstByte
            head.metrics = connection.head.metrics
            head.metrics.firstByte = firstByte
            guard head.status == 101 else { return Response(head: head, body: Self.body(after: head, from: wire)) }
            request.options.upgrade?.put(writer)
            let rest = wire.held.isEmpty ? wire.base : wire
            return Response(head: head, body: ResponseBody(source: rest, isFromEngine: true))
        }
    }

    private static func body(after head: ResponseHead, from wire: WireReader) -> ResponseBody {
        if head.headers.isChunked { return ResponseBody(source: ChunkedSource(wire: wire)) }
        return ResponseBody(source: SizedSource(wire: wire, remaining: head.headers.contentLength))
    }

    private var head: [UInt8] {
        let target = request.target
        var headers: Headers = [.host: request.headers[.host] ?? target.authority]
        headers.fill(from: request.headers)
        let path = (target.path.isEmpty ? "/" : target.path) + (target.query.map { "?" + $0 } ?? "")
        return "\(request.method) \(path) HTTP/1.1\r\n".utf8 + headers.wireLines + "\r\n".utf8
    }
}

/// A connection's bytes, by the line or as they come.
private struct WireReader: ChunkSource {
    var base: any ChunkSource
    let peer: String
    var held: Data = Data()

    mutating func next() async throws -> Data? {
        defer { held = Data() }
        return held.isEmpty ? try await base.next() : held
    }

    /// Up to `count` bytes, never none.
    mutating func take(_ count: Int) async throws -> Data {
        guard let chunk = try await next() else {
            throw HTTPError.connectionLost("The connection to \(peer) was lost before a whole reply.")
        }
        held = chunk.dropFirst(count)
        return chunk.prefix(count)
    }

    /// A line with its ending, or more than `limit` bytes without one.
    mutating func line(limit: Int) async throws -> Data {
        var line = Data()
        while line.last != .lineFeed, line.count <= limit {
            let chunk = try await take(.max)
            let end = chunk.firstIndex(of: .lineFeed).map { $0 + 1 } ?? chunk.endIndex
            line += chunk[..<end]
            held = chunk[end...]
        }
        return line
    }
}

/// The body of a refusal, up to its length or else to the connection's end.
private struct SizedSource: ChunkSource {
    var wire: WireReader
    var remaining: Int64?

    mutating func next() async throws -> Data? {
        guard let left = remaining else { return try await wire.next() }
        guard left > 0 else { return nil }
        let chunk = try await wire.take(Int(clamping: left))
        remaining = left - Int64(chunk.count)
        return chunk
    }
}

private struct ChunkedSource: ChunkSource {
    var wire: WireReader
    var decoder: ChunkDecoder = ChunkDecoder()

    mutating func next() async throws -> Data? {
        while !decoder.hasEnded {
            wire.held = try await wire.take(.max)
            do {
                if let piece = try decoder.decode(&wire.held) { return piece }
            } catch {
                throw HTTPError.protocolViolation("The reply from \(wire.peer) has a broken chunk.")
            }
        }
        return nil
    }
}
