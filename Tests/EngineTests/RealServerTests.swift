import RunnelKit
import RunnelTesting
import TestSupport
import Testing

@Suite(.enabled(if: Installed.has("nginx", "openssl"), "nginx and openssl are not both installed"))
struct RealServerTests {
    private let nginx: Nginx

    init() async throws { nginx = try await Nginx() }

    private func client(_ adjust: (inout CurlTransport.Configuration) -> Void = { _ in }) -> Client {
        Client(
            transport: CurlTransport.isolated { configuration in
                configuration.trust = .authorities(path: nginx.files["ca.pem"])
                adjust(&configuration)
            })
    }

    @Test(arguments: Engine.allCases)
    func anUnknownAuthorityIsRefused(engine: Engine) async {
        #expect(await thrown { try await engine.make().send(.get(nginx.https)) }?.kind == .tls)
    }

    @Test(arguments: [CallState.Purpose.collected, .stream, .transfer])
    func priorKnowledgeIsHTTP2WithoutTLS(purpose: CallState.Purpose) async throws {
        let api = client { $0.assumesHTTP2 = true }
        var request = Request.post(nginx.plainHTTP2 + "/about")
        request.call.purpose = purpose
        for _ in 0..<3 { #expect(try await api.data(for: request).data.text.hasPrefix("HTTP/2.0")) }
    }

    @Test func trustComesFromAFileADirectoryOrTheVariables() async throws {
        try await Child(script: "mkdir cas && cp ca.pem cas && openssl rehash cas", in: nginx.files.root).finish()
        let clients: [Client] = [
            client(), client { $0.trust = .unverified }, client { $0.trust = .authorities(path: nginx.files["cas"]) },
            client {
                $0.trust = .system
                $0.environment = ["CURL_CA_BUNDLE": nginx.files["ca.pem"]]
            },
            client {
                $0.trust = .system
                $0.environment = ["SSL_CERT_FILE": nginx.files["ca.pem"]]
            },
            client {
                $0.trust = .system
                $0.environment = ["SSL_CERT_DIR": nginx.files["cas"]]
            },
        ]
        for api in clients { #expect(try await api.data(for: .get(nginx.https + "/about")).head.metrics.tls != nil) }
        let missing = client { $0.trust = .authorities(path: nginx.files["absent.pem"]) }
        #expect(await thrown { try await missing.text(nginx.https) }?.file?.path == nginx.files["absent.pem"])
    }

    @Test func theWrongHostNameIsRefused() async {
        let url = "https://localhost:\(Target(nginx.https).origin?.port ?? 0)/about"
        #expect(await thrown { try await client().text(url) }?.kind == .tls)
    }

    @Test func pinsHoldEvenWithoutVerification() async throws {
        let wrong = "sha256//" + Data(count: 32).base64EncodedString()
        let right = try "sha256//" + nginx.files.text("pin")
        #expect(
            try await client { $0.pinnedPublicKeys = [wrong, right] }.text(nginx.https + "/about").hasPrefix("HTTP"))
        let failure = await thrown {
            try await client {
                $0.pinnedPublicKeys = [wrong]
                $0.trust = .unverified
            }.text(nginx.https)
        }?.transport
        #expect(failure?.kind == .tls && failure?.mayHaveBeenSent == false)
    }

    @Test func clientCertificates() async throws {
        func about(key: String, password: String? = nil) async throws -> String {
            try await client {
                $0.identity = .init(
                    certificatePath: nginx.files["client.pem"], keyPath: nginx.files[key], password: password)
            }.text(nginx.mutual + "/about")
        }
        #expect(try await about(key: "client.key").hasSuffix("CN=client"))
        #expect(try await about(key: "locked.key", password: "oar").hasSuffix("CN=client"))
        #expect(await thrown { try await about(key: "locked.key") }?.kind == .tls)
        #expect(await thrown { try await client().text(nginx.mutual + "/about") }?.server?.status == 400)
    }

    @Test func collectedRepliesShareOneHTTP2Connection() async throws {
        let api = client()
        let answers: Set<String> = try await withThrowingTaskGroup(of: String.self) { group in
            for _ in 0..<20 { group.addTask { try await api.text(nginx.https + "/about") } }
            return Set(try await group.all())
        }
        #expect(answers.count == 1 && answers.first?.hasPrefix("HTTP/2") == true)
        #expect(try await client { $0.allowsHTTP2 = false }.text(nginx.https + "/about").hasPrefix("HTTP/1.1"))
    }

    @Test(arguments: [CallState.Purpose.stream, .transfer])
    func aPausedTransferIsUntouchedByOtherRequests(purpose: CallState.Purpose) async throws {
        let data: Data = .noise(6 << 20)
        try nginx.files.write("big", data)
        let api = client()
        var request: Request = .get(nginx.https + "/big")
        request.call.purpose = purpose
        let (bytes, head): (ResponseBody, ResponseHead) = try await api.bytes(for: request)
        #expect(head.version == (purpose == .stream ? "HTTP/2" : "HTTP/1.1"))
        for _ in 0..<20 { #expect(try await api.text(nginx.https + "/about").hasPrefix("HTTP/2.0 2")) }
        #expect(try await bytes.collect(upTo: .max) == data)
    }

    @Test func aBareConnectionIsLeftAloneByOtherRequests() async throws {
        let api = client()
        var request = Request.get(nginx.https + "/about")
        request.call.purpose = .upgrade
        let held = try await api.bytes(for: request).bytes
        #expect(try await api.text(nginx.https + "/about").hasPrefix("HTTP/2.0 2"))
        #expect(try await held.collect(upTo: .max).text.hasPrefix("HTTP/1.1 1"))
    }

    @Test func unixSockets() async throws {
        #expect(
            try await client { $0.route = .unixSocket(path: nginx.files["socket"]) }.text("http://any.test/about")
                .hasPrefix("HTTP/1.1"))
        let absent = client { $0.route = .unixSocket(path: nginx.files["none"]) }
        #expect(await thrown { try await absent.text("http://any.test/") }?.text.includes(nginx.files["none"]) == true)
    }

    @Test(.enabled(if: Installed.has("tinyproxy"), "tinyproxy is not installed"))
    func proxiesAndTheirVariables() async throws {
        let proxy = try await Tinyproxy()
        func isProxied(_ adjust: (inout CurlTransport.Configuration) -> Void) async throws -> Bool {
            try await client(adjust).data(for: .get(nginx.http + "/about")).head.headers.contains("Via")
        }
        #expect(try await isProxied { $0.route = .proxy(proxy.url) })
        #expect(try await isProxied { $0.environment = ["http_proxy": proxy.url] })
        #expect(try await isProxied { $0.environment = ["ALL_PROXY": proxy.url] })
        #expect(try await !isProxied { $0.environment = ["HTTP_PROXY": proxy.url, "https_proxy": proxy.url] })
        #expect(try await !isProxied { $0.environment = ["http_proxy": proxy.url, "NO_PROXY": "127.0.0.1"] })
        #expect(
            try await !isProxied {
                $0.route = .direct
                $0.environment = ["http_proxy": proxy.url]
            })

        let head = try await client { $0.environment = ["HTTPS_PROXY": proxy.url] }.data(
            for: .get(nginx.https + "/about")
        ).head
        #expect(head.headers["Server"]?.hasPrefix("nginx") == true && proxy.log.includes("CONNECT 127.0.0.1"))
        let refused = await thrown {
            try await client { $0.route = .proxy(proxy.address) }.text(nginx.https)
        }
        #expect(refused?.kind == .cannotConnect && refused?.text.includes("407") == true)
    }

    @Test func aDeadProxyIsNamedWithoutItsPassword() async throws {
        let unused = try Socket()
        let text = await thrown {
            try await client { $0.route = .proxy("http://me:s3@127.0.0.1:\(unused.port)") }.text(nginx.http)
        }?.text
        #expect(text?.includes("the proxy 127.0.0.1:\(unused.port)") == true && text?.includes("s3") == false)
    }
}
