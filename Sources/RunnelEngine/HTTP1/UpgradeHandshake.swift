import RunnelCore

/// One HTTP/1.1 request over a bare connection. A 101 hands the connection on; any other reply is an ordinary response.
package struct UpgradeHandshake {
    private let request: Request
    private let stopwatch: Stopwatch = Stopwatch()

    package init(_ request: Request) throws {
        guard request.body == nil else { throw HTTPError.invalidRequest("A handshake cannot have a body.") }
        self.request = request
    }

    package func perform(reading input: ResponseBody, writing outlet: any ByteOutlet, metrics: Metrics) async throws
        -> Response
    {
        try outlet.enqueue(head)
        var wire: WireReader = WireReader(base: input.makeAsyncIterator(), peer: request.target.peer)
        var reader: HeadReader = HeadReader(for: request)
        while true {
            let line: Data = try await wire.line(limit: request.options.headLimit)
            guard var head = try line.withUnsafeBytes({ try reader.read($0, at: stopwatch.elapsed) }) else { continue }
            (head.metrics.dns, head.metrics.connect, head.metrics.tls) = (metrics.dns, metrics.connect, metrics.tls)
            let body: any ChunkSource =
                if head.status == 101 {
                    wire
                } else if head.headers.isChunked {
                    ChunkedSource(wire: wire)
                } else {
                    SizedSource(wire: wire, remaining: head.headers.contentLength)
                }
            if head.status == 101 { request.options.upgrade?.put(outlet) }
            return Response(head: head, body: ResponseBody(source: body))
        }
    }

    private var head: [UInt8] {
        let target: Target = request.target
        var headers: Headers = [.host: request.headers[.host] ?? target.authority]
        headers.fill(from: request.headers)
        let path: String = (target.path.isEmpty ? "/" : target.path) + (target.query.map { "?" + $0 } ?? "")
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
        var line: Data = Data()
        while line.last != .lineFeed, line.count <= limit {
            let chunk: Data = try await take(.max)
            let end: Data.Index = chunk.firstIndex(of: .lineFeed).map { $0 + 1 } ?? chunk.endIndex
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
        let chunk: Data = try await wire.take(Int(clamping: left))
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
