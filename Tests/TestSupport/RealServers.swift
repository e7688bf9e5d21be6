import RunnelCore
import RunnelTesting

package enum Installed {
    /// `RUNNEL_PYTHON` is the path of a Python that has the packages of `.ci/requirements.txt`.
    package static var hasPythonServers: Bool { ProcessInfo.processInfo.environment["RUNNEL_PYTHON"] != nil }

    /// Whether tests that need these programs run. With `RUNNEL_REQUIRE_SERVERS` set they always do, and fail without them.
    package static func has(_ programs: String...) -> Bool {
        ProcessInfo.processInfo.environment["RUNNEL_REQUIRE_SERVERS"] != nil
            || programs.allSatisfy { Child.find($0) != nil }
    }
}

/// A port that was free a moment ago, for a server that cannot pick its own.
package func sparePort() throws -> Int { try Socket().port }

/// Starts a server, again with other ports if something else took one first.
package func startServer(
    ports count: Int, isReady: () -> Bool, _ start: ([Int]) throws -> Child
) async throws -> (child: Child, ports: [Int]) {
    var errors = ""
    for _ in 0..<5 {
        let ports = try (0..<count).map { _ in try sparePort() }
        let child = try start(ports)
        try await waitUntil("the server listens") { child.hasEnded || isReady() }
        guard child.hasEnded else { return (child, ports) }
        errors = try await child.finish().errors
    }
    throw FileError(.unreadable, "the server", because: errors)
}

/// nginx on loopback with a new authority: plain, HTTP/2 with and without TLS, TLS that wants a client certificate, and a Unix socket.
package final class Nginx: Sendable {
    /// The document root. It holds `ca.pem`, `client.pem`, `client.key`, `locked.key` (password "oar") and `pin` too.
    package let files: Scratch
    package let http: String
    package let https: String
    package let mutual: String
    package let plainHTTP2: String

    private let child: Child

    /// `settings` go in the `http` block. What is under `/upstream/` is passed on to `upstream`.
    package init(settings: String = "access_log off;", upstream: String? = nil) async throws {
        let files = try Scratch()
        try await Child(script: Self.makeCertificates, in: files.root).finish()
        let (child, ports): (Child, [Int]) = try await startServer(
            ports: 4, isReady: { files.files.contains("nginx.pid") }
        ) { ports in
            // A try that lost a port has left its socket behind.
            try? FileManager.default.removeItem(atPath: files["socket"])
            try files.write(
                "nginx.conf", Self.configuration(root: files.root, ports: ports, settings: settings, upstream: upstream)
            )
            return try Child(
                script: "exec \"$1\" -e stderr -p . -c nginx.conf", [Child.find("nginx") ?? "nginx"], in: files.root)
        }
        self.files = files
        self.child = child
        http = "http://127.0.0.1:\(ports[0])"
        https = "https://127.0.0.1:\(ports[1])"
        mutual = "https://127.0.0.1:\(ports[2])"
        plainHTTP2 = "http://127.0.0.1:\(ports[3])"
    }

    private static let makeCertificates: String = """
        make() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
            -subj /CN=$name -keyout $name.key -out $name.pem "$@"; }
        make ca && make server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 &&
        make client -CA ca.pem -CAkey ca.key && openssl pkey -in client.key -aes128 -passout pass:oar -out locked.key &&
        openssl pkey -in server.key -pubout -outform der | openssl dgst -sha256 -binary | base64 | tr -d '\\n' >pin
        """

    private static func configuration(root: String, ports: [Int], settings: String, upstream: String?) -> String {
        let routes = """
            root \(root);
            location = /about { return 200 "$server_protocol $connection $ssl_client_s_dn"; }
            location /slow/ { alias \(root)/; limit_rate 2m; }
            \(upstream.map { "location /upstream/ { proxy_pass \($0); }" } ?? "")
            """
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map {
            "\($0)_temp_path \(root)/\($0);"
        }.joined()
        return """
            daemon off; master_process off; pid nginx.pid; events {}
            http {
                \(settings) \(folders)
                ssl_certificate server.pem; ssl_certificate_key server.key; ssl_protocols TLSv1.2 TLSv1.3;
                server {
                    listen 127.0.0.1:\(ports[0]); listen 127.0.0.1:\(ports[1]) ssl http2; listen unix:\(root)/socket;
                    listen 127.0.0.1:\(ports[3]) http2;
                    \(routes)
                }
                server { listen 127.0.0.1:\(ports[2]) ssl; ssl_client_certificate ca.pem; ssl_verify_client on; \(routes) }
            }
            """
    }
}

/// tinyproxy on loopback, which wants the credentials `rower:oar`.
package final class Tinyproxy: Sendable {
    package let address: String

    private let files: Scratch
    private let child: Child

    package init() async throws {
        let files = try Scratch()
        let (child, ports): (Child, [Int]) = try await startServer(
            ports: 1, isReady: { (try? files.text("log"))?.includes("Accepting connections") == true }
        ) { ports in
            try files.write(
                "conf", "Port \(ports[0])\nListen 127.0.0.1\nLogFile \"\(files["log"])\"\nBasicAuth rower oar\n")
            return try Child(script: "exec tinyproxy -d -c conf", in: files.root)
        }
        self.files = files
        self.child = child
        address = "127.0.0.1:\(ports[0])"
    }

    package var url: String { "http://rower:oar@\(address)" }
    package var log: String { (try? files.text("log")) ?? "" }
}
