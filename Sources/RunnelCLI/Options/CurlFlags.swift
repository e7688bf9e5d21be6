import RunnelCore

/// The flags of curl that no command here has. They are refused as such, since a guess at a similar spelling would
/// suggest something with another meaning.
enum CurlFlags {
    private static let letters: String = "aKP0lM:ZUQRYy123tzB"
    private static let families: [String] = [
        "ftp-", "proxy-", "socks", "ssl-", "mail-", "tftp-", "dns-", "doh-", "trace", "sasl-", "parallel",
    ]
    private static let names: Set<String> = Set(
        """
        abstract-unix-socket alpn alt-svc anyauth append aws-sigv4 ca-native capath cert-status cert-type
        ciphers clobber compressed-ssh config connect-to create-file-mode crlf crlfile curves delegation digest
        disable disable-eprt disable-epsv disallow-username-in-url dump-ca-embed ech egd-file engine etag-compare
        etag-save expect100-timeout fail-early false-start follow form-escape happy-eyeballs-timeout-ms
        haproxy-clientip haproxy-protocol hostpubmd5 hostpubsha256 hsts http0.9 http1.0 http3
        http3-only ignore-content-length interface ip-tos ipfs-gateway junk-session-cookies keepalive keepalive-cnt
        keepalive-time key-type knownhosts krb libcurl list-only local-port login-options
        max-filesize metalink mptcp negotiate netrc-file netrc-optional next npn ntlm ntlm-wb out-null pass
        post303 preproxy proto-default proxy1.0 proxytunnel pubkey quote random-file raw
        remote-name-all remote-time remove-on-error request-target service-name sessionid show-headers sigalgs
        skip-existing speed-limit speed-time ssl sslv2 sslv3 stderr styled-output suppress-connect-headers
        tcp-fastopen tcp-nodelay telnet-option time-cond tls-earlydata tls-max tls13-ciphers tlsauthtype tlspassword
        tlsuser tlsv1 tlsv1.0 tlsv1.1 tlsv1.3 tr-encoding upload-flags url-query use-ascii variable vlan-priority
        xattr
        """.split(whereSeparator: \.isWhitespace).map(String.init))

    static func isUnsupported(_ flag: String) -> Bool {
        guard flag.hasPrefix("--") else { return flag.count == 2 && flag.dropFirst().allSatisfy(letters.contains) }
        // curl turns a flag off with `--no-`.
        let name = String(flag.dropFirst(flag.hasPrefix("--no-") ? 5 : 2))
        return names.contains(name) || families.contains(where: name.hasPrefix)
    }
}
