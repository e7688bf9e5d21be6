import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@testable import RunnelCurl

/// What an HTTP/2 server refused without processing is sent again, and what it may have processed is not.
@Suite(.enabled(if: Installed.has("nginx", "openssl", "python3"), "nginx, openssl and python3 are not all installed"))
struct HTTP2RefusalTests {
    /// Deals with each whole request by the next of its arguments, logs that, and answers with the request's body.
    private static let script: String = #"""
        import socket, ssl, struct, sys, threading
        plan = sys.argv[2:]
        def take(version):
            action = plan.pop(0) if plan else "answer"
            with open("log", "a") as log:
                print(version, action, file=log)
            return action
        def frame(kind, flags, stream, payload=b""):
            return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload
        def http2(client, wire):
            wire.read(24)
            client.sendall(frame(4, 0, 0))
            bodies, last = {}, 0
            while head := wire.read(9):
                kind, flags, stream = struct.unpack(">BBI", head[3:])
                payload = wire.read(int.from_bytes(head[:3], "big"))
                if kind == 4 and not flags:
                    client.sendall(frame(4, 1, 0))
                if kind == 0:
                    bodies[stream] = bodies.get(stream, b"") + payload
                if kind > 1 or not flags & 1:
                    continue
                action = take("2")
                if action == "answer":
                    client.sendall(frame(1, 4, stream, b"\x88") + frame(0, 1, stream, bodies.get(stream, b"")))
                    last = stream
                elif action.startswith("goaway"):
                    client.sendall(frame(7, 0, 0, struct.pack(">II", stream if action == "goaway-after" else last, 0)))
                    if action == "goaway-after":
                        return
                elif action.isdigit():
                    client.sendall(frame(3, 0, stream, struct.pack(">I", int(action))))
                else:
                    return client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", action == "reset", 0))
        def http1(client, wire):
            lines = list(iter(lambda: wire.readline().strip().lower(), b""))
            body = wire.read(sum(int(line[15:]) for line in lines if line.startswith(b"content-length:")))
            take("1.1")
            client.sendall(b"HTTP/1.1 200 \r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body) + body)
        def serve(plain):
            with tls.wrap_socket(plain, server_side=True) as client, client.makefile("rb") as wire:
                (http2 if client.selected_alpn_protocol() == "h2" else http1)(client, wire)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("server.pem", "server.key")
        tls.set_alpn_protocols(["h2", "http/1.1"])
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        open("log", "w").close()
        while True:
            threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()
        """#

    private static let refusedStream: String = "7"
    private static let http1Required: String = "13"

    /// An older libcurl does not always say that a GOAWAY has come, so the request may have been processed.
    private static let seesGoAway: Bool = Libcurl.version >= Libcurl.Version("7.88")

    /// Sends a POST, on a kept connection if `isKept`. Returns its outcome, and what the server did with each copy.
    private func post(
        _ plan: [String], isKept: Bool, purpose: CallState.Purpose = .collected, body: RequestBody = .text("order")
    ) async throws -> (error: (any Error)?, log: [String]) {
        let files = try await Nginx().files
        let (child, ports) = try await startServer(ports: 1, isReady: { files.files.contains("log") }) { ports in
            let arguments = [Self.script, "\(ports[0])"] + (isKept ? ["answer"] : []) + plan
            return try Child(script: "exec python3 -c \"$@\"", arguments, in: files.root)
        }
        defer { withExtendedLifetime(child) {} }
        let api = Client(transport: CurlTransport.isolated { $0.trust = .authorities(path: files["ca.pem"]) })
        var request = Request.post("https://127.0.0.1:\(ports[0])/", body: .text("first"))
        request.call.purpose = purpose
        if isKept { _ = try await api.data(for: request) }
        request.body = body
        let error = await thrown {
            let answer = try await api.data(for: request).data
            #expect(answer.text == "order")
        }
        return (error, Array(try files.text("log").pieces(between: "\n").dropLast().dropFirst(isKept ? 1 : 0)))
    }

    @Test(arguments: [refusedStream] + (seesGoAway ? ["goaway"] : []), [false, true])
    func aRefusedPostIsSentAgain(action: String, isKept: Bool) async throws {
        for purpose in [CallState.Purpose.collected, .stream] {
            let (error, log) = try await post([action], isKept: isKept, purpose: purpose)
            #expect(error == nil && log == ["2 \(action)", "2 answer"], "\(error?.text ?? "")")
        }
    }

    @Test(arguments: [false, true])
    func itIsSentOverHTTP1WhereThatIsRequired(isKept: Bool) async throws {
        let (error, log) = try await post([Self.http1Required], isKept: isKept)
        #expect(error == nil && log == ["2 13", "1.1 answer"])
    }

    @Test(arguments: ["close", "reset", "goaway-after", "2"], [false, true])
    func aPostThatMayHaveBeenProcessedIsNot(action: String, isKept: Bool) async throws {
        let (error, log) = try await post([action], isKept: isKept)
        #expect(error?.transport?.mayHaveBeenSent == true && log == ["2 \(action)"])
    }

    @Test func refusalsEndWithATryOverHTTP1() async throws {
        let (error, log) = try await post(Array(repeating: Self.refusedStream, count: 5), isKept: false)
        #expect(error == nil && log == Array(repeating: "2 7", count: 5) + ["1.1 answer"])
    }

    @Test func aBodyThatCanBeReadOnlyOnceFailsAsUnsent() async throws {
        let (error, log) = try await post([Self.refusedStream], isKept: false, body: .oneShot(chunks([Data("order")])))
        #expect(error?.transport?.mayHaveBeenSent == false && log == ["2 7"])
    }

    /// nginx sends GOAWAY after so many requests, while later ones are on their way.
    @Test(.enabled(if: seesGoAway, "libcurl is older than 7.88"))
    func postsThatShareAConnectionWhichGoesAwayArriveOnceEach() async throws {
        let nginx = try await Nginx(settings: "keepalive_requests 9; log_format query $args; access_log posts query;")
        let api = Client(transport: CurlTransport.isolated { $0.trust = .authorities(path: nginx.files["ca.pem"]) })
        try await withThrowingTaskGroup(of: Void.self) { group in
            for task in 0..<6 {
                group.addTask {
                    for turn in 0..<10 { _ = try await api.data(for: .post(nginx.https + "/about?\(task)\(turn)")) }
                }
            }
            try await group.waitForAll()
        }
        func posts() throws -> [Int] { try nginx.files.text("posts").pieces(between: "\n").compactMap { Int($0) } }
        try await waitUntil("nginx has logged them") { try posts().count >= 60 }
        #expect(try posts().sorted() == Array(0..<60))
    }
}
