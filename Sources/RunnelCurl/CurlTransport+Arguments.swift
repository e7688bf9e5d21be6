import RunnelCore

extension CurlTransport: CurlDescribable {
    package func curlArguments(revealsSecrets: Bool) -> [String] {
        var words = configuration.allowsHTTP2 ? [] : ["--http1.1"]
        if configuration.allowsHTTP2, configuration.assumesHTTP2 { words.append("--http2-prior-knowledge") }
        switch configuration.trust {
        case .system: break
        case .unverified: words.append("--insecure")
        case .authorities(let path): words += [configuration.authorities.file == nil ? "--capath" : "--cacert", path]
        }
        if !configuration.pinnedPublicKeys.isEmpty {
            words += ["--pinnedpubkey", configuration.pinnedPublicKeys.joined(separator: ";")]
        }
        if let identity = configuration.identity {
            words += ["--cert", identity.certificatePath.pieces(between: ":").joined(separator: "\\:")]
            if let key = identity.keyPath { words += ["--key", key] }
            if let password = identity.password { words += ["--pass", revealsSecrets ? password : "<redacted>"] }
        }
        if configuration.requiresTLS12 { words.append("--tlsv1.2") }
        if let version = configuration.ipVersion { words.append(version == .v4 ? "--ipv4" : "--ipv6") }
        words += configuration.fixedAddresses.flatMap { ["--resolve", $0] }
        if let hosts = configuration.proxyExceptions { words += ["--noproxy", hosts] }
        switch configuration.route {
        case .environment: break
        case .direct: words += ["--noproxy", "*"]
        case .proxy(let url):
            let redacted = Target(url.includes("://") ? url : "http://" + url).description
            words += ["--proxy", revealsSecrets || url.isEmpty ? url : redacted]
        case .unixSocket(let path): words += ["--unix-socket", path]
        }
        return words
    }
}
