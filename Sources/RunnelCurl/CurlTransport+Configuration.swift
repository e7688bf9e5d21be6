import RunnelCore

extension CurlTransport {
    /// How connections are made. It is fixed for an engine's life, so no pool mixes two settings.
    public struct Configuration: Sendable {
        /// Whose certificates are accepted.
        public var trust: Trust = .system
        /// The server's public key must be one of these, each as `sha256//BASE64`; or give the path of one PEM or DER key.
        public var pinnedPublicKeys: [String] = []
        /// The certificate to show to servers that ask for one.
        public var identity: Identity?
        /// The way to the server.
        public var route: Route = .environment
        /// Whether HTTP/2 is offered over TLS.
        public var allowsHTTP2: Bool = true
        /// Whether servers are known to speak HTTP/2, which is then used without TLS too. WebSockets still use HTTP/1.1.
        public var assumesHTTP2: Bool = false
        /// The most idle connections that are kept for later streams and transfers, by each I/O thread.
        public var idleConnectionLimit: Int = 64
        /// The most I/O threads. Requests go to each in turn, and each keeps connections of its own.
        public var eventLoopCount: Int = 1
        /// Where the proxy variables, `CURL_CA_BUNDLE`, `SSL_CERT_FILE` and `SSL_CERT_DIR` are looked up.
        public var environment: [String: String] = ProcessInfo.processInfo.environment

        /// The hosts that are reached without a proxy, in place of `no_proxy`.
        package var proxyExceptions: String?
        /// Addresses to use without asking DNS, each as `HOST:PORT:ADDRESS[,ADDRESS]`.
        package var fixedAddresses: [String] = []
        /// The only version of IP to connect by.
        package var ipVersion: IPVersion?
        /// Whether TLS before 1.2 is refused, whatever the system allows.
        package var requiresTLS12: Bool = false

        /// Makes the default configuration.
        public init() {}
    }

    package enum IPVersion: Sendable {
        case v4, v6
    }

    /// Whose certificates are accepted.
    public enum Trust: Sendable {
        /// The authorities that the CA variables name, or else the system's.
        case system
        /// Only the authorities in a PEM file, or in a directory that `openssl rehash` prepared.
        case authorities(path: String)
        /// Anyone's, which lets anyone on the way read and change the exchange. Pins still hold.
        case unverified
    }

    /// A client certificate and its private key, as PEM files.
    public struct Identity: Sendable {
        let certificatePath: String
        let keyPath: String?
        let password: String?

        /// Without `keyPath`, the key is in the certificate's file. `password` opens an encrypted key.
        public init(certificatePath: String, keyPath: String? = nil, password: String? = nil) {
            self.certificatePath = certificatePath
            self.keyPath = keyPath
            self.password = password
        }
    }

    /// The way to the server.
    public enum Route: Sendable {
        /// Through the proxy that `http_proxy`, `https_proxy` or `all_proxy` names, unless `no_proxy` has the host.
        case environment
        /// Straight to the server.
        case direct
        /// Through an HTTP, HTTPS or SOCKS proxy, given as a URL, unless `no_proxy` has the host.
        case proxy(String)
        /// Through a Unix socket. The URL's host is only a name.
        case unixSocket(path: String)
    }
}

extension CurlTransport.Configuration {
    /// The proxy that requests for `target` go through, if any.
    func proxy(for target: Target) -> Proxy? {
        let url: String? =
            switch route {
            case .direct, .unixSocket: nil
            case .proxy(let url): url
            // Not `HTTP_PROXY`: under CGI, a request's `Proxy` header sets it.
            case .environment where target.scheme == "http": variable("http_proxy", "all_proxy", "ALL_PROXY")
            case .environment: variable("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
            }
        guard let url, !url.isEmpty, let host = target.origin?.host else { return nil }
        return NoProxyList(proxyExceptions ?? variable("no_proxy", "NO_PROXY") ?? "").contains(host)
            ? nil : Proxy(url: url)
    }

    /// What messages call the proxy or the socket that stands before `target`, if one does.
    func firstHop(to target: Target) -> String? {
        if case .unixSocket(let path) = route { return "the socket \(path)" }
        return proxy(for: target).map { "the proxy \($0.name) for \(target.peer)" }
    }

    /// A bulk transfer has its connection to itself, so HTTP/2 would only add framing and flow control.
    func offersHTTP2(for request: Request) -> Bool {
        guard allowsHTTP2, !request.call.needsHTTP1, request.call.purpose != .upgrade else { return false }
        return assumesHTTP2 || request.target.scheme == "https" && request.call.purpose != .transfer
    }

    /// The authorities to use in place of libcurl's own. Only the curl tool reads these variables, not the library.
    var authorities: (file: String?, directory: String?) {
        switch trust {
        case .unverified: return (nil, nil)
        case .authorities(let path): return FileStatus(path: path)?.isDirectory == true ? (nil, path) : (path, nil)
        case .system:
            if let bundle = variable("CURL_CA_BUNDLE") { return (bundle, nil) }
            return (variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR"))
        }
    }

    /// Throws for the first file of the TLS settings that cannot be read. libcurl's own errors do not say which.
    func checkFiles() throws {
        let pinFiles = pinnedPublicKeys.filter { !$0.hasPrefix("sha256//") }
        for case let path? in [authorities.file, identity?.certificatePath, identity?.keyPath] + pinFiles {
            _ = try File(path, .read)
        }
    }

    private func variable(_ names: String...) -> String? {
        names.lazy.compactMap { environment[$0] }.first { !$0.isEmpty }
    }
}
