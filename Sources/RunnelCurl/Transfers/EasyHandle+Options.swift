import CCurl
import RunnelCore

// libcurl's defaults suit its command line tool. Here everything implicit is turned off.
extension EasyHandle {
    /// Sets what goes on the wire.
    func describe(_ request: Request) throws {
        var target = request.target
        target.userInfo = nil
        try set(CURLOPT_URL, text: target.text)
        try set(CURLOPT_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS)
        try set(CURLOPT_PATH_AS_IS, true)
        try set(CURLOPT_HTTP_CONTENT_DECODING, false)
        try set(CURLOPT_CUSTOMREQUEST, text: request.method.name)
        try set(CURLOPT_NOBODY, request.method == .head)

        // Some servers answer 411 to a POST without a length, even an empty one.
        if request.body != nil || [.post, .put, .patch].contains(request.method) {
            let length = request.body == nil ? 0 : request.body?.length
            let isChunked = request.headers.isChunked
            try set(CURLOPT_UPLOAD, true)
            try set(CURLOPT_INFILESIZE_LARGE, isChunked ? -1 : Int(length ?? -1))
        }
        try set(CURLOPT_HTTPHEADER, list: Self.lines(for: request.headers))
        if request.call.purpose == .transfer {
            try set(CURLOPT_BUFFERSIZE, min(512 << 10, request.bufferLimit))
            try set(CURLOPT_UPLOAD_BUFFERSIZE, 512 << 10)
        }
    }

    /// Sets how the connection is made.
    func connect(for request: Request, by configuration: CurlTransport.Configuration) throws {
        try set(CURLOPT_NOSIGNAL, true)
        // Without it, cancelling waits for the DNS look-up. It came with 7.87.
        setIfSupported(CURLOPT_QUICK_EXIT, 1)
        // The watchdog enforces the limit; libcurl needs it to share the time among a host's addresses.
        try set(CURLOPT_CONNECTTIMEOUT_MS, Int(min(request.options.connectLimit.inSeconds * 1000 + 1, 2e9)))
        try set(CURLOPT_FRESH_CONNECT, request.call.needsFreshConnection)
        if let version = configuration.ipVersion {
            try set(CURLOPT_IPRESOLVE, version == .v4 ? CURL_IPRESOLVE_V4 : CURL_IPRESOLVE_V6)
        }
        if !configuration.fixedAddresses.isEmpty {
            try set(CURLOPT_RESOLVE, list: configuration.fixedAddresses.map { Array($0.utf8) })
        }

        let isSecure = request.target.scheme == "https"
        let offersHTTP2 = configuration.offersHTTP2(for: request)
        let http2 = isSecure ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE
        try set(CURLOPT_HTTP_VERSION, offersHTTP2 ? http2 : CURL_HTTP_VERSION_1_1)
        if offersHTTP2, !isSecure, !Libcurl.reusesPlainHTTP2 {
            try set(CURLOPT_FRESH_CONNECT, true)
            try set(CURLOPT_FORBID_REUSE, true)
        }
        try set(CURLOPT_PIPEWAIT, offersHTTP2 && pool == nil)

        // Empty text keeps libcurl from reading the proxy variables itself.
        let proxy = configuration.proxy(for: request.target)
        try set(CURLOPT_PROXY, text: proxy?.url ?? "")
        try set(CURLOPT_NOPROXY, text: "")
        try set(CURLOPT_SUPPRESS_CONNECT_HEADERS, true)
        if case .unixSocket(let path) = configuration.route { try set(CURLOPT_UNIX_SOCKET_PATH, text: path) }

        if isSecure {
            try secure(by: configuration)
        } else if !configuration.pinnedPublicKeys.isEmpty {
            throw HTTPError.unsupported("A public key is pinned, but \(request.target.peer) is reached without TLS.")
        }
        if proxy != nil {
            let (file, directory) = configuration.authorities
            if let file { try set(CURLOPT_PROXY_CAINFO, text: file) }
            if let directory { try set(CURLOPT_PROXY_CAPATH, text: directory) }
        }
    }

    private func secure(by configuration: CurlTransport.Configuration) throws {
        let (file, directory) = configuration.authorities
        if file != nil || directory != nil { try set(CURLOPT_CAINFO, text: file) }
        // A CA directory turns libcurl's cache of parsed authorities off, so the built-in one goes if a file is left.
        if directory != nil || file != nil || runnel_easy_get_text(pointer, CURLINFO_CAINFO) != nil {
            try set(CURLOPT_CAPATH, text: directory)
        }
        if configuration.requiresTLS12 { try set(CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2) }
        if case .unverified = configuration.trust {
            try set(CURLOPT_SSL_VERIFYPEER, false)
            try set(CURLOPT_SSL_VERIFYHOST, false)
        }
        if !configuration.pinnedPublicKeys.isEmpty {
            try set(CURLOPT_PINNEDPUBLICKEY, text: configuration.pinnedPublicKeys.joined(separator: ";"))
        }
        if let identity = configuration.identity {
            try set(CURLOPT_SSLCERT, text: identity.certificatePath)
            try set(CURLOPT_SSLKEY, text: identity.keyPath)
            // Never none: OpenSSL would ask on the terminal, and stop the I/O thread.
            try set(CURLOPT_KEYPASSWD, text: identity.password ?? "")
        }
    }

    /// To libcurl, `Name:` removes a header of its own and `Name;` is a header without a value.
    private static func lines(for headers: Headers) -> [[UInt8]] {
        var lines: [[UInt8]] = []
        for field in headers where field.name != .contentLength && field.name != .transferEncoding {
            var line: [UInt8] = []
            line.reserveCapacity(field.name.description.utf8.count + field.value.utf8.count + 3)
            line += field.name.description.utf8
            line += (field.value.isEmpty ? ";" : ": ").utf8
            line += field.bytes
            lines.append(line)
        }
        return lines + removals.filter { !headers.contains($0.name) }.map(\.line)
    }

    private static let removals: [(name: HeaderName, line: [UInt8])] = [HeaderName.accept, "Expect"].map {
        ($0, Array("\($0):".utf8))
    }
}
