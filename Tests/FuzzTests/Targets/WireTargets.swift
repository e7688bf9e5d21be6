import RunnelEngine
import RunnelWebSocket

@testable import RunnelCore
@testable import RunnelDownload
@testable import RunnelMiddleware

extension FuzzTarget {
    /// The first byte picks the role and the compression.
    static let frames: FuzzTarget = FuzzTarget(
        "frames", seeds: [],
        binary: (0..<6).map { (choice: UInt8) in
            var encoder = FrameEncoder(
                role: choice & 1 == 0 ? .server : .client, deflate: deflate(choice))
            let events: [WebSocketEvent] = [
                .message(.text(String(repeating: "é", count: choice < 2 ? 70 : 600))), .ping(Data([1])),
                .message(.binary(Data([0, 255]))), .close(CloseFrame(reason: "bye")),
            ]
            return [choice] + events.flatMap { (try? encoder.encode($0)) ?? [] }
        } + [[0, 0x01, 1, 0xC3, 0x8A, 0, 0x80, 1, 0xA9]]
    ) { bytes in
        let choice = bytes.first ?? 0
        func read(_ pieces: [Data]) -> (events: [WebSocketEvent], isSound: Bool) {
            var decoder = FrameDecoder(
                role: choice & 1 == 0 ? .client : .server, deflate: deflate(choice), maxMessageSize: 100_000)
            var events: [WebSocketEvent] = []
            for piece in pieces {
                var offset = 0
                do {
                    while let event = try piece.withUnsafeBytes({ try decoder.decode($0, offset: &offset) }) {
                        events.append(event)
                    }
                } catch {
                    return (events, false)
                }
            }
            return (events, true)
        }
        try require(
            read([Data(bytes.dropFirst())]) == read(pieces(Array(bytes.dropFirst()))), "any split gives the same frames"
        )
    }

    /// A reply's head, and all that is read from its headers.
    static let head: FuzzTarget = FuzzTarget(
        "head",
        seeds: [
            "HTTP/1.1 103 \r\n\r\nHTTP/1.1 206 OK\r\nContent-Range: bytes 5-9/10\r\nContent-Length: 5\r\nETag: W/\"a\"\r\n"
                + "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\nLast-Modified: Sunday, 06-Nov-94 08:49:37 GMT\r\nAge: 3\r\nVary: a,\r\n b\r\n"
                + "Cache-Control: max-age=9, no-cache=\"x\"\r\nRepr-Digest: sha-256=:AA==:\r\nExpires: Sun Nov  6 08:49:37 1994\r\n\r\n",
            "HTTP/2 302\nLocation: //u:p@[::1]:8/../a?b=c#d\nRetry-After: 120\nLink: <?p=2>; rel=\"next\"\nTransfer-Encoding: chunked\n"
                + "Content-Type: a/b; charset=\"x\"\nSec-WebSocket-Extensions: permessage-deflate; client_max_window_bits=9\n\n",
        ]
    ) { bytes in
        let request: Request = .get("https://a.test/x/y")
        var reader = HeadReader(for: request)
        for line in bytes.split(separator: .lineFeed, omittingEmptySubsequences: false) {
            let outcome = Result {
                try (Array(line) + [.lineFeed]).withUnsafeBytes { try reader.read($0, at: .zero) }
            }
            guard case .success(let found) = outcome else { return }
            guard let head = found else { continue }
            try require(
                head.headers.allSatisfy { !$0.bytes.contains { [0, 10, 13].contains($0) } },
                "a value is safe to send on")
            if let target = head.headers[.location].flatMap({ request.target.resolving(Array($0.utf8)) }) {
                try require(Target(target.text).origin == target.origin, "a redirect goes where it seems to")
            }
            let version = FileVersion(head, size: 10)
            let entry = try CacheEntry(head, to: request, sent: Date(), received: Date())
            _ = (
                ServerFailure(head: head).description, head.headers.description,
                head.headers.contentType?[parameter: "charset"]
            )
            _ = (
                try? ResumeDecision(head, resuming: nil),
                try? ResumeDecision(head, resuming: .init(version: version, offset: 5, trust: .validator))
            )
            _ = (
                entry.isStorable, entry.isUsable(at: Date(), directives: CacheControl(nil)),
                entry.response(body: Data(), to: request, at: Date())
            )
            _ = (
                try? Paging<Int>.link.next(request.target, 0, head),
                head.headers[Handshake.extensionsName].map(DeflateParameters.init)
            )
        }
    }

    /// Chunks, gzip and deflate.
    static let bodies: FuzzTarget = FuzzTarget(
        "bodies", seeds: ["3;x=y\r\nabc\r\nA\r\n0123456789\r\n0\r\nTrailer: 1\r\n\r\n"],
        binary: [ZStream.Format.gzip, .zlib, .raw].map { format in
            var input = Data("row, row, row".utf8)
            return Array((try? ZStream(deflating: format).step(&input, limit: 99, flush: .finish)) ?? Data())
        }
    ) { bytes in
        func unchunk(_ pieces: [Data]) -> Data? {
            var decoder = ChunkDecoder()
            var body = Data()
            for var piece in pieces {
                do { while let part = try decoder.decode(&piece) { body += part } } catch { return nil }
            }
            return decoder.hasEnded ? body : nil
        }
        func inflate(_ pieces: [Data], isGzip: Bool) async -> Data? {
            let stream = AsyncStream { line in (pieces.forEach { line.yield($0) }, line.finish()).1 }
            return try? await ResponseBody(
                source: ContentCoding([isGzip ? "gzip" : "deflate"]).decoding(SequenceSource(stream))
            ).collect(
                upTo: 200_000)
        }
        try require(unchunk([Data(bytes)]) == unchunk(pieces(bytes)), "any split gives the same chunks")
        let isGzip = bytes.first == 0x1F
        try require(
            await inflate([Data(bytes)], isGzip: isGzip) == inflate(pieces(bytes), isGzip: isGzip),
            "any split inflates alike")
    }

    static let disposition: FuzzTarget = FuzzTarget(
        "disposition",
        seeds: [
            #"attachment; filename="../a\"b.tar.gz"; filename*=UTF-8'en'%e2%82%ac%2F.-x"#,
            "inline;filename=" + String(repeating: "é", count: 130) + ".tar.gz",
        ]
    ) { bytes in
        let head = ResponseHead(
            headers: Headers([Headers.Field(name: .contentDisposition, bytes: bytes[...])]))
        for name in [
            FileNaming(DownloadItem(Request("/"), to: .folder("")), at: Target("/f"), options: DownloadOptions()).path(
                given: head),
            FileNaming(
                DownloadItem(Request("/"), to: .folder("")), at: Target("/" + String(utf8: bytes)),
                options: DownloadOptions()
            ).guess,
        ] {
            try require((1...FileName.byteLimit).contains(name.utf8.count), "a name fits the file system")
            try require(!name.utf8.contains { $0.isControl || $0.isOne(of: "/\\") }, "a name is one component")
            try require(name.utf8.first?.isOne(of: ".- ") == false, "a name is visible, and no flag")
        }
    }

    private static func deflate(_ choice: UInt8) -> DeflateParameters? {
        choice & 6 == 0
            ? nil : DeflateParameters("permessage-deflate" + (choice & 4 == 0 ? "" : "; server_no_context_takeover"))
    }
}

extension FuzzTarget {
    /// The bytes as the replies of one bare connection.
    static let replies: FuzzTarget = FuzzTarget(
        "replies",
        seeds: [
            String(repeating: "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", count: 2) + "HTTP/1.0 200 OK\n\nrest",
            "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 503 No\r\nTransfer-Encoding: chunked\r\n\r\n2;a\r\nno\r\n0\r\nA: b\r\n\r\nHTTP/1.1 204 \r\n\r\n",
        ]
    ) { bytes in
        /// Each status, body and end that is read, up to any fault.
        func read(_ pieces: [[UInt8]]) -> [UInt8] {
            let parser = ReplyParser(for: .get("http://a.test/"))
            var log: [UInt8] = []
            for piece in pieces {
                let result: Void? = try? piece.withUnsafeBytes { buffer in
                    var input = buffer[...]
                    while let event = try parser.next(from: &input) {
                        switch event {
                        case .head: log += "<\(parser.head.status.code)>".utf8
                        case .body(let part): log += part
                        case .end: log += "<end>".utf8
                        }
                        if parser.allowsAnother { parser.startNextReply(isForHEAD: false) }
                    }
                }
                if result == nil { break }
            }
            return log
        }
        try require(read([bytes]) == read(bytes.map { [$0] }), "any split gives the same replies")
    }
}

extension FuzzTarget {
    private final class StreamLog: ReplyReceiver {
        var headCount: Int = 0
        var endCount: Int = 0
        var isInOrder: Bool = true

        func didSend(_ count: Int) {}

        func receive(_ head: SharedHead, at time: Duration) { headCount += 1 }

        func receive(_ body: UnsafeRawBufferPointer, at time: Duration) { requireHead() }

        func replyDidEnd(at time: Duration) {
            requireHead()
            endCount += 1
        }

        func replyDidFail(with error: any Error) { endCount += 1 }

        private func requireHead() { isInOrder = isInOrder && headCount == 1 && endCount == 0 }
    }

    /// The bytes as an HTTP/2 server's frames, after its settings, for three requests.
    static let streams: FuzzTarget = FuzzTarget(
        "streams", seeds: [],
        binary: [
            [
                0, 0, 1, 1, 4, 0, 0, 0, 1, 0x88, 0, 0, 2, 0, 1, 0, 0, 0, 1, 111, 107, 0, 0, 4, 3, 0, 0, 0, 0, 3, 0, 0,
                0, 7,
            ],
            [0, 0, 1, 1, 5, 0, 0, 0, 5, 0x8D, 0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0],
        ]
    ) { bytes in
        let request = Request.get("https://a.test/")
        let session = try HTTP2Session(for: request, stopwatch: Stopwatch())
        let logs = [nil, 10, 70_000].map { size in
            let log = StreamLog()
            session.send(
                HTTP2Fields(request), payload: size.map { Payload(repeating: Array(0...255), length: $0) }, for: log)
            return log
        }
        for piece in [Data([0, 0, 0, 4, 0, 0, 0, 0, 0])] + pieces(bytes) {
            while !session.takeOutput().isEmpty {}
            piece.withUnsafeBytes { session.receive($0, age: .zero) }
        }
        session.end(with: CancellationError())
        try require(
            logs.allSatisfy { $0.isInOrder && $0.endCount == 1 }, "each request ends once, after any head and body")
    }
}
