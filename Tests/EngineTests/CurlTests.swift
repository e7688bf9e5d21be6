import Glibc
import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCurl

/// The libcurl behaviour that the engine has to correct.
struct CurlTests {
    @Test func nothingImplicitIsSent() async throws {
        let server = try LoopbackServer(.text())
        let url = "http://me:pw@127.0.0.1:\(server.port)/a/../b/./c?"
        _ = try await CurlTransport.isolated().fetch(
            .post(url, headers: ["Empty": "", "Twice": "1", "Twice": "2"], body: .bytes(Data(count: 2 << 20))))
        _ = try await CurlTransport.isolated().fetch(.post(server.url("/")))
        // Debian 13's libcurl, 8.14, leaves out an empty query.
        let dropsEmptyQuery = Libcurl.version.description.hasPrefix("8.14.")
        #expect(server.requests[0].target == "/a/../b/./c" + (dropsEmptyQuery ? "" : "?"))
        #expect(server.requests[0].headers.map(\.name) == [.host, "Empty", "Twice", "Twice", .contentLength])
        #expect(server.requests[1].headers.contentLength == 0)
    }

    @Test(arguments: [(1, 200_000), (8, 50_000)])
    func libcurlsOwnHeadLimitsAreSizeLimits(count: Int, size: Int) async throws {
        let line = "X: " + String(repeating: "x", count: size) + "\r\n"
        let server = try LoopbackServer(
            .raw(Data("HTTP/1.1 204 \r\n" + String(repeating: line, count: count) + "\r\n")))
        var request: Request = .get(server.url("/"))
        request.options.maxHeadSize = 380_000
        #expect(await thrown { try await CurlTransport.isolated().send(request) }?.kind == .tooLarge)
    }

    @Test func nothingIsDecoded() async throws {
        let packed = try Data("plain").compressed()
        let server = try LoopbackServer(.data(packed, headers: [.contentEncoding: "gzip"]))
        #expect(try await CurlTransport.isolated().fetch(.get(server.url("/"))).body == packed)
    }

    @Test(arguments: [
        "SSH-2.0-OpenSSH\r\n\r\n", "HTTP/1.1 200 \r\nContent-Length : 9\r\n\r\nab",
        "HTTP/1.1 200 \r\nTransfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
        "HTTP/1.1 200 \r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "HTTP/1.1 200 \r\nContent-Length: 99999999999999999999\r\n\r\nab",
        "HTTP/1.1 200 \r\nContent-Length: -1\r\n\r\n",
        "HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        "HTTP/1.1 200 \r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        "HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n1\r\nabc\r\n0\r\n\r\n",
    ])
    func brokenRepliesAreProtocolViolations(text: String) async throws {
        let server = try LoopbackServer(.raw(Data(text)))
        #expect(
            await thrown { try await CurlTransport.isolated().fetch(.get(server.url("/"))) }?.kind == .protocolViolation
        )
    }

    @Test(arguments: [CallState.Purpose.collected, .stream], [true, false])
    func aDeadKeptConnectionRepeatsOnlyWhatIsIdempotent(purpose: CallState.Purpose, hasBody: Bool) async throws {
        for method in [HTTPMethod.put, .post] {
            let server = try LoopbackServer(
                .text(), .text().fault(.cut, at: .head(after: 0)), .text("again"))
            let api = server.client()
            var request = Request(method: method, "/", body: hasBody ? .text("x") : nil)
            request.call.purpose = purpose
            _ = try await api.data(for: request)
            let failure = await thrown { try await api.data(for: request) }?.transport
            #expect(
                server.requests.map(\.connection).prefix(2) == [0, 0]
                    && server.requests.count == (method == .put ? 3 : 2))
            #expect(
                method == .put ? failure == nil : failure?.kind == .connectionLost && failure?.mayHaveBeenSent == true)
        }
    }

    @Test func aFullBufferStopsTheSocket() async throws {
        let server = try LoopbackServer {
            $0.path == "/ping" ? .text() : .chunks(repeatElement(Data(count: 1 << 20), count: 96))
        }
        let api = server.client()
        let (bytes, _): (ResponseBody, ResponseHead) = try await api.bytes(for: .get("/"))
        // Each round trip gives the I/O thread a turn in which it could have read on.
        for _ in 0..<200 { _ = try await api.text("/ping") }
        #expect(server.bodyBytesSent < 48 << 20)
        #expect(try await bytes.reduce(0) { $0 + $1.count } == 96 << 20)
    }

    @Test func aServerThatDoesNotReadStopsTheProducer() async throws {
        let server = try LoopbackServer(
            early: { $0.method == .post ? .text().fault(.stall, at: .head(after: 0)) : nil }, reply: { _ in .text() })
        let api = server.client()
        let produced = Locked(0)
        let endless = AsyncStream {
            produced.withLock { $0 += 1 }
            return Data(count: 1 << 20)
        }
        let task: Task<Void, any Error> = Task { _ = try await api.data(for: .post("/", body: .oneShot(endless))) }
        try await waitUntil("the upload starts") { produced.current > 0 }
        for _ in 0..<200 { _ = try await api.text("/") }
        #expect(produced.current < 48)
        task.cancel()
        #expect(await thrown { try await task.value } is CancellationError)
    }

    @Test func aRefusalEndsAnUploadWhoseProducerIsWaiting() async throws {
        let server = try LoopbackServer(
            early: { _ in .text("too big", status: 413) }, reply: { _ in .text() })
        let (stream, feeder): (AsyncStream<Data>, AsyncStream<Data>.Continuation) = AsyncStream.makeStream()
        feeder.yield(Data("start"))
        let (head, body): (ResponseHead, Data) = try await CurlTransport.isolated().fetch(
            Request(
                method: .post, server.url("/"), body: .oneShot(stream),
                options: RequestOptions(idleTimeout: .seconds(20))))
        #expect(head.status == 413 && body.text == "too big")
        feeder.finish()
    }

    @Test(arguments: [
        "Content-Length: 4\r\n\r\nfull?", "Transfer-Encoding: chunked\r\n\r\n1\r\nf\r\n3\r\null\r\n0\r\n\r\n",
    ])
    func aRefusalThatLibcurlLeftUnreadIsFound(rest: String) throws {
        var ends: [Int32] = [-1, -1]
        #expect(socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends) == 0)
        let files = ends.map { File(owning: $0, name: "socket") }
        try files[0].write(Data("HTTP/1.1 100 \r\n\r\nHTTP/1.1 413 \r\n" + rest))
        let refusal = UnreadRefusal(in: ends[1], for: .post("http://a.test/"))
        #expect(refusal?.head.status == 413 && refusal?.body == Array("full".utf8))
        #expect(try files[1].read(upTo: 4).text == "HTTP")
    }

    @Test func streamsKeepToThemselvesAndReuseTheirConnections() async throws {
        let server = try LoopbackServer(.text("x"))
        let api = server.client()
        for _ in 0..<2 {
            _ = try await api.bytes(for: .get("/")).bytes.all()
            _ = try await api.text("/")
        }
        #expect(server.requests.map(\.connection) == [0, 1, 0, 1])
    }

    @Test func socketsAreNotInherited() async throws {
        let server = try LoopbackServer(.events(["a"]).fault(.stall, at: .end))
        var response: Response? = try await CurlTransport.isolated().send(.get(server.url("/")))
        #expect(response?.head.status == .ok)
        let child = try Child(script: "echo started && exec sleep 60")
        try await waitUntil("the child runs") { !child.output.isEmpty }
        response = nil
        try await server.waitForClosedConnections()
        try await child.finish(signal: SIGKILL)
    }

    @Test func aPinIsNotIgnoredWithoutTLS() async throws {
        let server = try LoopbackServer(.text())
        let pinned: CurlTransport = .isolated { $0.pinnedPublicKeys = ["sha256//AAAA"] }
        #expect(await thrown { try await pinned.send(.get(server.url("/"))) }?.kind == .unsupported)
        #expect(server.connectionCount == 0)
    }

    @Test func aDeadPathWouldBeNoticedInAMinute() throws {
        let file = File(owning: socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0), name: "socket")
        SocketOptions.apply(to: file.descriptor)
        func option(_ level: Int32, _ name: Int32) -> Int32 {
            var value: Int32 = 0
            var size = socklen_t(MemoryLayout<Int32>.size)
            getsockopt(file.descriptor, level, name, &value, &size)
            return value
        }
        let tcp = Int32(IPPROTO_TCP)
        #expect(option(SOL_SOCKET, SO_KEEPALIVE) == 1)
        #expect(option(tcp, TCP_KEEPIDLE) + option(tcp, TCP_KEEPINTVL) * option(tcp, TCP_KEEPCNT) == 60)
    }

    @Test func aPoolOutlivesTheHandleThatUsesIt() throws {
        var pools = PrivatePools(idleLimit: 0)
        var request = Request.get("http://a.test/")
        request.call.purpose = .stream
        var easy: EasyHandle? = try EasyHandle(pool: pools.lease(for: request))
        let isAlive = { [weak pool = easy?.pool] in pool != nil }
        #expect(isAlive())
        easy = nil
        #expect(!isAlive())
    }
}
