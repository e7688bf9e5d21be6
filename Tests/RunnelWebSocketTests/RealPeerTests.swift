import RunnelKit
import RunnelTesting
import TestSupport
import Testing

struct RealPeerTests {
    /// An echo server on Python's websockets, which first says which extensions it has agreed to.
    private static let script: String = """
        import asyncio, ssl, sys, websockets
        async def echo(socket, *_):
            await socket.send(" ".join(each.name for each in getattr(socket, "protocol", socket).extensions))
            async for message in socket:
                await socket.send(message)
        async def main():
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain("server.pem", "server.key")
            await websockets.serve(echo, "127.0.0.1", int(sys.argv[1]), max_size=None)
            await websockets.serve(echo, "127.0.0.1", int(sys.argv[2]), max_size=None, ssl=tls)
            await websockets.unix_serve(echo, "echo.socket", max_size=None)
            open("ready", "w").close()
            await asyncio.Future()
        asyncio.run(main())
        """

    @Sendable private static func isAvailable() async throws -> Bool {
        guard Installed.has("nginx", "openssl", "tinyproxy") else { return false }
        return try await Child(script: "/usr/bin/python3 -c 'import websockets'").finish().code == 0
    }

    @Test(.enabled("nginx, tinyproxy and python3-websockets are not all installed", isAvailable))
    func plainSecureProxiedAndLocalWithCompression() async throws {
        let files = try await Nginx().files
        let proxy = try await Tinyproxy()
        let (child, ports): (Child, [Int]) = try await startServer(ports: 2, isReady: { files.files.contains("ready") })
        { ports in
            try Child(script: "exec /usr/bin/python3 -c \"$@\"", [Self.script] + ports.map(String.init), in: files.root)
        }
        let plain = "ws://127.0.0.1:\(ports[0])"
        let secure = "wss://127.0.0.1:\(ports[1])"
        let ways: [(url: String, route: CurlTransport.Route)] = [
            (plain, .direct), (secure, .direct), (plain, .proxy(proxy.url)), (secure, .proxy(proxy.url)),
            ("ws://any.test", .unixSocket(path: files["echo.socket"])),
        ]
        let messages: [WebSocketMessage] = [
            .text("é"), .text(String(repeating: "again ", count: 9000)), .binary(.noise(3 << 20)),
        ]
        for (url, route) in ways {
            let api = Client(
                transport: CurlTransport.isolated {
                    $0.route = route
                    $0.trust = .authorities(path: files["ca.pem"])
                })
            let received: [WebSocketMessage] = try await api.withWebSocket(url) { socket in
                for message in messages { try await socket.send(message) }
                return try await socket.messages.prefix(4).all()
            }
            #expect(received == [.text("permessage-deflate")] + messages, "\(url)")
        }
        #expect(
            proxy.log.includes("CONNECT 127.0.0.1:\(ports[0])") && proxy.log.includes("CONNECT 127.0.0.1:\(ports[1])"))
        let pinned: CurlTransport = .isolated {
            $0.trust = .unverified
            $0.pinnedPublicKeys = ["sha256//AAAA"]
        }
        for engine in [.isolated(), pinned] {
            #expect(
                await thrown { try await Client(transport: engine).withWebSocket(secure) { _ in } }?.kind
                    == .tls)
        }
        #expect(!child.hasEnded)
    }
}
