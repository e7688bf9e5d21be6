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
        /// The most idle connections that are kept for later streams and transfers.
        public var idleConnectionLimit: Int = 64
        /// Where the proxy variables, `CURL_CA_BUNDLE`, `SSL_CERT_FILE` and `SSL_CERT_DIR` are looked up.
        public var environment: [String: String] = ProcessInfo.processInfo.environment

        /// Makes the default configuration.
        public init() {}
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
    /// The proxy's URL for a scheme; `nil` for none.
    func proxy(for scheme: String) -> String? {
        switch route {
        case .direct, .unixSocket: nil
        case .proxy(let url): url.isEmpty ? nil : url
        // Not `HTTP_PROXY`: under CGI, a request's `Proxy` header sets it.
        case .environment where scheme == "http": variable("http_proxy", "all_proxy", "ALL_PROXY")
        case .environment: variable("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
        }
    }

    var hostsWithoutProxy: String { variable("no_proxy", "NO_PROXY") ?? "" }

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
        let pinFiles: [String] = pinnedPublicKeys.filter { !$0.hasPrefix("sha256//") }
        for case let path? in [authorities.file, identity?.certificatePath, identity?.keyPath] + pinFiles {
            _ = try File(path, .read)
        }
    }

    private func variable(_ names: String...) -> String? {
        names.lazy.compactMap { environment[$0] }.first { !$0.isEmpty }
    }
}
