import Glibc
import RunnelDigest
import RunnelFiles
import RunnelKit

extension Command {
    static let request: Command = Command(
        name: "request", operands: "URL", summary: "Send a request, and print the body of its reply",
        examples: [
            "runnel request https://example.com/items",
            "runnel request https://example.com/items --json '{\"name\":\"oar\"}' --bearer \"$TOKEN\"",
            "runnel request https://example.com/ --timing -o /dev/null",
        ],
        groups: [OptionGroup(title: "Output", options: [.output, .include, .head, .timing, .cache])]
            + OptionGroup.connecting,
        run: { try await RequestCommand(context: $0).run() })
}

private struct RequestCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }

    func run() async throws {
        var request: Request = try await arguments.request(for: arguments.url())
        request.options.purpose = .stream
        request.options.cachePolicy = .standard
        try checkOutput()
        let flags: [String] =
            (arguments.has(.include) ? ["--include"] : []) + (arguments.text(.output).map { ["--output", $0] } ?? [])
        try await context.connect(for: request, curlFlags: flags) { client in
            var client: Client = client
            client.middleware.append(.retry(arguments.retryPolicy(defaultLimit: 0)))
            if let folder = arguments.text(.cache) {
                client.middleware.append(try ResponseCache(folder: folder + cacheCompartment()))
            }
            try await send(request, by: client)
        }
    }

    private func send(_ request: Request, by client: Client) async throws {
        let stopwatch: Stopwatch = Stopwatch()
        let response: Response = try await client.send(request)
        defer { if arguments.has(.timing) { showTiming(response.head.metrics, total: stopwatch.elapsed) } }

        let showsHead: Bool = arguments.has(.include) || arguments.has(.head)
        // A 304 is what a request with its own validator hopes for. The file of -o is then the current one.
        let isUnchanged: Bool =
            response.head.status == .notModified && request.headers.contains { $0.name.lowercased.hasPrefix("if-") }
        if !response.head.status.isSuccess, showsHead, !arguments.has(.output) {
            try? Output().write(Self.text(of: response.head))
        }
        if isUnchanged { return }
        _ = try await response.successful(for: request)
        // Opened only now, so that a failure leaves an existing file as it was.
        let output = try await context.output(path: arguments.text(.output), mode: .replace)
        if showsHead { try output.write(Self.text(of: response.head)) }
        for try await chunk in response.body { try output.write(chunk) }
        try output.finish()
    }

    /// The same URL is another resource behind another socket, for another identity, or from anyone at all.
    private func cacheCompartment() throws -> String {
        let words: [String] = arguments.given.filter { [.unixSocket, .cert, .insecure].contains($0.option) }.map {
            $0.option.name + "=" + $0.value
        }
        return words.isEmpty
            ? "" : "/via-" + (try Digest.hash(Data(words.sorted().joined(separator: "\n").utf8), by: .sha256).hex)
    }

    /// Finds an unwritable file before the request has had its effect.
    private func checkOutput() throws {
        guard let path = arguments.text(.output), path != "-" else { return }
        let status: FileStatus? = FileStatus(path: path)
        if status?.isDirectory == true { throw FileError(.unwritable, path, code: EISDIR) }
        try File.call(.unwritable, path) { access(status == nil ? File.folder(of: path) : path, W_OK) }
    }

    private static func text(of head: ResponseHead) -> [UInt8] {
        "\(head.statusLine)\r\n".utf8 + head.headers.wireLines + "\r\n".utf8
    }

    private func showTiming(_ metrics: Metrics, total: Duration) {
        let phases: [(name: String, time: Duration?)] = [
            ("DNS", metrics.dns), ("connect", metrics.connect), ("TLS", metrics.tls), ("first byte", metrics.firstByte),
            ("total", total),
        ]
        context.console.line(phases.map { "\($0.name) \($0.time?.asText ?? "-")" }.joined(separator: ", "))
    }
}
