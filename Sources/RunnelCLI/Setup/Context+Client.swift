import RunnelKit

extension Context {
    /// The client that the connection flags describe.
    func client() throws -> Client {
        var options: RequestOptions = RequestOptions(
            connectTimeout: arguments.limit(.connectTimeout), idleTimeout: arguments.limit(.idleTimeout),
            totalTimeout: arguments.limit(.maxTime))
        options.rateLimit = arguments.size(.limitRate).flatMap { $0 > 0 ? RateLimit(bytesPerSecond: $0) : nil }
        return Client(
            middleware: try netrc() + logging, options: options, transport: CurlTransport(try configuration()))
    }

    var logging: [any Middleware] { arguments.has(.verbose) ? [ExchangeLog(console: console)] : [] }

    /// As with curl, a missing file is no error.
    private func netrc() throws -> [any Middleware] {
        let environment: [String: String] = ProcessInfo.processInfo.environment
        guard arguments.has(.netrc), let path = environment["NETRC"] ?? environment["HOME"].map({ $0 + "/.netrc" }),
            FileStatus(path: path) != nil
        else { return [] }
        return [try Netrc(path: path)]
    }

    private func configuration() throws -> CurlTransport.Configuration {
        var configuration: CurlTransport.Configuration = CurlTransport.Configuration()
        configuration.allowsHTTP2 = !arguments.has(.http1)
        configuration.pinnedPublicKeys = arguments.text(.pinnedKey).map { [$0] } ?? []
        if let path = arguments.text(.cacert) { configuration.trust = .authorities(path: path) }
        if arguments.has(.insecure) { configuration.trust = .unverified }
        if let proxy = arguments.text(.proxy) { configuration.route = .proxy(proxy) }
        if let path = arguments.text(.unixSocket) { configuration.route = .unixSocket(path: path) }
        if let text = arguments.text(.cert) {
            let (path, password): (String, String?) = FileStatus(path: text) == nil ? text.cut(at: ":") : (text, nil)
            configuration.identity = .init(certificatePath: path, keyPath: arguments.text(.key), password: password)
        } else if arguments.has(.key) {
            throw Failure.usage("--key needs --cert.")
        }
        return configuration
    }
}

extension Arguments {
    func retryPolicy(defaultLimit: Int) -> RetryPolicy {
        var policy: RetryPolicy = RetryPolicy(limit: number(.retry) ?? defaultLimit)
        policy.backoff.initial = time(.retryDelay) ?? policy.backoff.initial
        policy.repeatsAnyMethod = has(.retryAll)
        return policy
    }
}
