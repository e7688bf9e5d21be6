import RunnelKit

extension Arguments {
    /// How the flags say that connections are made.
    func engineConfiguration() throws -> CurlTransport.Configuration {
        var configuration = CurlTransport.Configuration()
        // As in curl, the last of these counts.
        let version = given.map(\.option).last { [.http1, .http2, .priorKnowledge].contains($0) }
        configuration.allowsHTTP2 = version != .http1
        configuration.assumesHTTP2 = version == .priorKnowledge
        configuration.idleConnectionLimit = max(configuration.idleConnectionLimit, number(.jobs) ?? 0)
        configuration.ipVersion = toggle(on: .ipv6, off: .ipv4).map { $0 ? .v6 : .v4 }
        configuration.fixedAddresses = try values(.resolve).map(Self.checkedAddress)
        configuration.proxyExceptions = text(.noProxy)
        if let proxy = text(.proxy) { configuration.route = .proxy(proxy) }
        if let path = text(.unixSocket) { configuration.route = .unixSocket(path: path) }

        configuration.requiresTLS12 = has(.tls12)
        configuration.pinnedPublicKeys = text(.pinnedKey).map { [$0] } ?? []
        configuration.identity = try identity()
        if let path = text(.cacert) { configuration.trust = .authorities(path: path) }
        if has(.insecure) { configuration.trust = .unverified }
        return configuration
    }

    private func identity() throws -> CurlTransport.Identity? {
        guard let value = text(.cert) else {
            if has(.key) { throw Failure.usage("--key needs --cert.") }
            return nil
        }
        let (path, password): (String, String?) = FileStatus(path: value) == nil ? value.cut(at: ":") : (value, nil)
        return CurlTransport.Identity(certificatePath: path, keyPath: text(.key), password: password)
    }

    /// Some versions of libcurl skip an entry that they cannot read, and the request would go to the real host.
    private static func checkedAddress(_ entry: String) throws -> String {
        let (host, rest) = entry.cut(at: ":")
        guard !host.isEmpty, case (let port, let addresses?)? = rest?.cut(at: ":"),
            (1...65535).contains(port.decimal ?? 0),
            addresses.pieces(between: ",").allSatisfy({ IPAddress($0) != nil })
        else {
            throw Failure.usage(
                "--resolve takes HOST:PORT:ADDRESS, such as example.com:443:192.0.2.1, not \"\(entry)\".")
        }
        return "\(InternationalHost.encoding(host)):\(port):\(addresses)"
    }
}
