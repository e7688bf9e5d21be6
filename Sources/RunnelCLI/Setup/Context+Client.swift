import RunnelKit

extension Context {
    /// Runs `work` with the client that the flags describe, and then saves its cookies.
    /// With `--print-curl` it prints `request` instead, followed by `curlFlags`.
    /// With `keepsCookies`, those that servers set are sent back even without a file.
    func connect(
        for request: Request, curlFlags: [String] = [], hintsAtRetryAll: Bool = true, keepsCookies: Bool = false,
        errorBody: ErrorBody? = nil,
        adjustingEngine adjust: (inout CurlTransport.Configuration) -> Void = { _ in },
        _ work: (Client) async throws -> Void
    ) async throws {
        guard !arguments.has(.printCurl) else { return try await printCurl(for: request, adding: curlFlags) }
        let jar = try cookieJar() ?? (keepsCookies ? CookieJar() : nil)
        let netrc = try netrc()
        try arguments.requireSchemes(for: request) { url in
            jar?.hasCookies(for: url) == true || netrc?.hasCredentials(for: Request(url)) == true
        }
        var configuration = try arguments.engineConfiguration()
        adjust(&configuration)
        let optional: [(any Middleware)?] = [netrc, jar, errorBody]
        var client = Client(
            middleware: tokens + optional.compactMap { $0 } + logging, options: arguments.clientOptions,
            transport: CurlTransport(configuration))
        // Files are tried before the request has had its effect.
        let savedJar = arguments.has(.dryRun) || arguments.has(.syncDryRun) ? nil : jar
        try await savedJar?.checkFile()
        let dump = try await headerDump()
        if let dump { client.middleware.insert(dump, at: 0) }
        do {
            defer { try? dump?.write() }
            try await work(client)
        } catch let error as HTTPError {
            if case .server(let failure) = error { try await errorBody?.print(for: failure) }
            guard hintsAtRetryAll, arguments.wouldRetryAllHelp(request, after: error) else { throw error }
            var failure = Failure(error).adding("a \(request.method) is sent again only with --retry-all")
            // The server may have acted on it, so trying again is not plainly right.
            failure.advice = nil
            throw failure
        }
        try await savedJar?.save()
        if let jar, arguments.text(.cookieJar) == "-" { try Output().write(Array(jar.fileText.utf8)) }
    }

    private func cookieJar() throws -> CookieJar? {
        let files = arguments.cookieFiles.map { $0 == "-" ? "/dev/stdin" : $0 }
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

    var logging: [any Middleware] {
        arguments.has(.verbose) ? [.logging { [console] in console.lines($0.pieces(between: "\n")) }] : []
    }

    /// With `--bearer` too, that token is tried first.
    private var tokens: [any Middleware] {
        guard let line = arguments.text(.tokenCommand) else { return [] }
        let command = PrintingCommand(line: line, option: .tokenCommand)
        let store = MemoryTokenStore(arguments.text(.bearer).map { Token(access: $0) })
        return [.bearer(TokenRefresher(store: store) { _ in try await command.token() })]
    }

    /// As with curl, a missing file is no error.
    func netrc() throws -> Netrc? {
        let environment = ProcessInfo.processInfo.environment
        guard arguments.has(.netrc), let path = environment["NETRC"] ?? environment["HOME"].map({ $0 + "/.netrc" }),
            FileStatus(path: path) != nil
        else { return nil }
        return try Netrc(path: path)
    }
}

extension Arguments {
    var cookieFiles: [String] { values(.cookie).filter { !$0.includes("=") } }

    var clientOptions: RequestOptions {
        var options = RequestOptions(connectTimeout: limit(.connectTimeout), idleTimeout: limit(.idleTimeout))
        // Otherwise `Interrupts` enforces it, for the whole command.
        if commandTimeLimit == nil { options.totalTimeout = limit(.maxTime) }
        options.rateLimit = size(.limitRate).flatMap { $0 > 0 ? RateLimit(bytesPerSecond: $0) : nil }
        return options
    }
}
