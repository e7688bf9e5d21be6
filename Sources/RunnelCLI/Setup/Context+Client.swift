import RunnelKit

extension Context {
    /// Runs `work` with the client that the flags describe, and then saves its cookies.
    /// With `--print-curl` it prints `request` instead, followed by `curlFlags`.
    func connect(
        for request: Request, curlFlags: [String] = [], hintsAtRetryAll: Bool = true,
        adjustingEngine adjust: (inout CurlTransport.Configuration) -> Void = { _ in },
        _ work: (Client) async throws -> Void
    ) async throws {
        let jar = try cookieJar()
        var configuration = try arguments.engineConfiguration()
        adjust(&configuration)
        var client = try client(over: CurlTransport(configuration))
        if let jar { client.middleware.append(jar) }
        guard !arguments.has(.printCurl) else {
            let line = try await client.curlCommand(for: request, adding: curlFlags, revealsSecrets: true)
            return try Output().write(line: line)
        }
        // Files are tried before the request has had its effect.
        let savedJar = arguments.has(.dryRun) ? nil : jar
        try await savedJar?.checkFile()
        let dump = try await headerDump()
        if let dump { client.middleware.insert(dump, at: 0) }
        do {
            defer { try? dump?.write() }
            try await work(client)
        } catch let error as HTTPError where hintsAtRetryAll && arguments.wouldRetryAllHelp(request, after: error) {
            var failure = Failure(error).adding("a \(request.method) is sent again only with --retry-all")
            // The server may have acted on it, so trying again is not plainly right.
            failure.advice = nil
            throw failure
        }
        try await savedJar?.save()
        if let jar, arguments.text(.cookieJar) == "-" { try Output().write(Array(jar.fileText.utf8)) }
    }

    /// What `--print-curl` does where curl has flags of its own for the body, which then also imply the method.
    func printCurl(for request: Request, bodyFlags: [String], adding flags: [String] = []) async throws {
        guard !bodyFlags.isEmpty else { return try await connect(for: request, curlFlags: flags) { _ in } }
        var described = request
        described.method = .get
        let method = arguments.text(.method).map { ["-X", $0] } ?? []
        try await connect(for: described, curlFlags: method + bodyFlags + flags) { _ in }
    }

    private func cookieJar() throws -> CookieJar? {
        let files = arguments.values(.cookie).filter { !$0.includes("=") }.map { $0 == "-" ? "/dev/stdin" : $0 }
        guard !files.isEmpty || arguments.has(.cookieJar) else { return nil }
        let path = arguments.text(.cookieJar).flatMap { $0 == "-" ? nil : $0 }
        // The value is not shown: it may be a cookie that lacks its name.
        if files.contains(where: { !$0.isEmpty && $0 != path && FileStatus(path: $0) == nil }) {
            console.note("A value of --cookie is neither NAME=VALUE nor a file that exists, so it adds no cookie.")
        }
        return try CookieJar(path: path, importing: files) { path, lines in
            let more = lines.count > 1 ? ", like \(lines.count - 1) more," : ""
            console.note("Line \(lines[0]) of \(path)\(more) is not a cookie in the Netscape format, so it is skipped.")
        }
    }

    private func headerDump() async throws -> HeaderDump? {
        guard let path = arguments.text(.dumpHeader) else { return nil }
        if arguments.has(.createFolders) { try File.makeFolder(File.folder(of: path)) }
        return HeaderDump(to: try await output(path: path, mode: .replace))
    }

    private func client(over engine: CurlTransport) throws -> Client {
        var options = RequestOptions(
            connectTimeout: arguments.limit(.connectTimeout), idleTimeout: arguments.limit(.idleTimeout))
        // Otherwise `Interrupts` enforces it, for the whole command.
        if arguments.commandTimeLimit == nil || arguments.has(.printCurl) {
            options.totalTimeout = arguments.limit(.maxTime)
        }
        options.rateLimit = arguments.size(.limitRate).flatMap { $0 > 0 ? RateLimit(bytesPerSecond: $0) : nil }
        return Client(
            middleware: try tokens + netrc() + logging, options: options, transport: engine)
    }

    var logging: [any Middleware] {
        arguments.has(.verbose) ? [.logging { [console] in console.lines($0.pieces(between: "\n")) }] : []
    }

    /// With `--bearer` too, that token is tried first.
    private var tokens: [any Middleware] {
        guard let command = arguments.text(.tokenCommand).map(TokenCommand.init) else { return [] }
        let store = MemoryTokenStore(arguments.text(.bearer).map { Token(access: $0) })
        return [.bearer(TokenRefresher(store: store) { _ in try await command.run() })]
    }

    /// As with curl, a missing file is no error.
    private func netrc() throws -> [any Middleware] {
        let environment = ProcessInfo.processInfo.environment
        guard arguments.has(.netrc), let path = environment["NETRC"] ?? environment["HOME"].map({ $0 + "/.netrc" }),
            FileStatus(path: path) != nil
        else { return [] }
        return [try Netrc(path: path)]
    }
}
