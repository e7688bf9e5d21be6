import Glibc
import RunnelDigest
import RunnelKit

extension Command {
    static let request: Command = Command(
        name: "request", operands: "URL", summary: "Send an HTTP request, and print the response body",
        examples: [
            "runnel request https://example.com/items",
            "runnel request https://example.com/items --json '{\"name\":\"oar\"}' --bearer \"$TOKEN\"",
            "runnel request https://example.com/ --timing -o /dev/null",
        ],
        main: [.method, .header, .json, .data, .form, .bearer, .user, .output, .include, .retry, .maxTime, .verbose],
        groups: [
            OptionGroup(
                title: "Output",
                options: [.output, .createFolders, .include, .head, .range, .writeOut, .timing, .cache]),
            OptionGroup(title: "Multipart form", options: [.form, .formString]),
        ] + OptionGroup.connecting,
        run: { try await RequestCommand(context: $0).run() })
}

private struct RequestCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }
    private var showsHead: Bool { arguments.has(.include) || arguments.has(.head) }

    func run() async throws {
        let writeOut = try await writeOut()
        let fields = try arguments.formFields(.curl)
        var request = try await arguments.request(for: arguments.url())
        try checkBodyFlags(hasData: Option.bodyPieces.contains(where: arguments.has), hasForm: !fields.isEmpty)
        request.call.purpose = .stream
        request.options.cachePolicy = .standard
        request.options.retry = arguments.retryPolicy(defaultLimit: 0)
        guard !arguments.has(.printCurl) else {
            return try await context.printCurl(for: request, bodyFlags: fields.flatMap(\.curlFlags), adding: curlFlags)
        }
        if !fields.isEmpty {
            try await request.setForm(fields)
            if !arguments.has(.method) { request.method = .post }
        }
        let openOutput = try prepareOutput()
        let errorBody = ErrorBody(arguments, showsHead: showsHead, open: openOutput)

        var figures = WriteOut.Figures(target: request.target)
        let chain = ResponseChain()
        let stopwatch = Stopwatch()
        func printFigures() throws {
            figures.heads = chain.heads
            figures.totalTime = stopwatch.elapsed
            if let writeOut { try Output().write(writeOut.text(for: figures)) }
        }
        do {
            try await context.connect(for: request, errorBody: errorBody) { client in
                let response = try await adding(chain, to: client).sendUnchecked(request)
                figures.timeToHead = stopwatch.elapsed
                defer { if arguments.has(.timing) { showTiming(response.head.metrics, total: stopwatch.elapsed) } }
                try await print(response, answering: request, to: openOutput, counting: &figures.bodySize)
            }
        } catch {
            // A health check wants `%{http_code}` most of all when the request has failed.
            try? printFigures()
            throw error
        }
        try printFigures()
    }

    private func adding(_ chain: ResponseChain, to client: Client) throws -> Client {
        var client = client
        client.middleware.insert(chain, at: 0)
        if let folder = arguments.text(.cache) {
            client.middleware.append(try ResponseCache(folder: folder + cachePartition()))
        }
        return client
    }

    private func print(
        _ response: Response, answering request: Request, to openOutput: () async throws -> Output,
        counting bodySize: inout Int
    ) async throws {
        if !response.head.isAccepted, showsHead, !arguments.has(.output), !arguments.has(.failWithBody) {
            try? Output().write(response.head.printedText)
        }
        // A 304 is what a request with its own validator hopes for. The file of -o is then the current one.
        if response.head.status == .notModified, request.isConditional { return }
        do {
            _ = try await response.successful(for: request)
        } catch HTTPError.server(let failure) {
            bodySize = failure.body.count
            throw HTTPError.server(failure)
        }
        let output = try await openOutput()
        if showsHead { try output.write(response.head.printedText) }
        for try await chunk in response.body {
            try output.write(chunk)
            bodySize += chunk.count
        }
        try output.commit()
    }

    private func checkBodyFlags(hasData: Bool, hasForm: Bool) throws {
        if hasForm, hasData || arguments.has(.head) {
            throw Failure.usage("--form makes the whole body, so it cannot be used with --data, --json or --head.")
        }
        // curl would send a Content-Range, which few servers understand.
        if arguments.has(.range), hasForm || (hasData && !arguments.has(.get)) {
            throw Failure.usage("--range cannot be used with a body; -H 'Range: bytes=0-499' sends the header anyway.")
        }
    }

    private func writeOut() async throws -> WriteOut? {
        guard let format = arguments.text(.writeOut) else { return nil }
        guard format.hasPrefix("@") else { return try WriteOut(format) }
        // As with curl, the file's own line breaks are dropped.
        let file = try await Arguments.open(format)
        return try WriteOut(TextFile.lines(in: await file.text(), name: file.path).joined())
    }

    private var curlFlags: [String] {
        let options: [Option] = [.include, .output, .createFolders, .writeOut]
        return arguments.given.filter { options.contains($0.option) }.flatMap { option, value in
            option.value == .none ? [option.flag] : [option.flag, value]
        }
    }

    /// The same URL is another resource behind another socket, for another identity, or from anyone at all.
    private func cachePartition() throws -> String {
        let words = arguments.given.filter { [.unixSocket, .cert, .insecure].contains($0.option) }.map {
            $0.option.name + "=" + $0.value
        }
        return words.isEmpty
            ? "" : "/via-" + (try Digest.hash(Data(words.sorted().joined(separator: "\n").utf8), by: .sha256).hex)
    }

    /// Returns what opens the output. An unwritable file is found now, before the request has had its effect.
    private func prepareOutput() throws -> @Sendable () async throws -> Output {
        guard let path = arguments.text(.output), path != "-" else { return { [context] in context.standardOutput() } }
        if arguments.has(.createFolders) { try File.makeFolder(File.folder(of: path)) }
        return try Output.prepare(replacing: path)
    }

    private func showTiming(_ metrics: Metrics, total: Duration) {
        let phases: [(name: String, time: Duration?)] = [
            ("DNS", metrics.dns), ("connect", metrics.connect), ("TLS", metrics.tls), ("first byte", metrics.firstByte),
            ("total", total),
        ]
        context.console.line(phases.map { "\($0.name) \($0.time?.asText ?? "-")" }.joined(separator: ", "))
    }
}
