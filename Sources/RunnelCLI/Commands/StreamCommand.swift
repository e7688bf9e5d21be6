import RunnelKit

extension Command {
    static let sse: Command = Command(
        name: "sse", operands: "URL|-", summary: "Print the data of server-sent events, through dropped connections",
        examples: [
            "runnel sse https://example.com/feed",
            "runnel sse https://example.com/feed --state feed.state -o feed.log",
            "runnel sse https://example.com/chat --json @prompt.json --select '.choices[0].delta.content' -j",
        ],
        groups: [
            OptionGroup(title: "Output", options: [.appendedOutput, .format, .event, .select, .join]),
            OptionGroup(
                title: "The end", options: [.count, .duration, .until, .untilEvent, .failEvent, .maxEventSize]),
            OptionGroup(title: "Carrying on", options: [.reconnect, .noReconnect, .lastEventID, .state]),
        ] + OptionGroup.connecting,
        run: { try await StreamCommand(context: $0).printEvents() })

    static let lines: Command = Command(
        name: "lines", operands: "URL|-", summary: "Print each line of a stream such as NDJSON, as it arrives",
        examples: [
            "runnel lines https://example.com/log --duration 1m",
            "runnel lines http://localhost:11434/api/generate --json @prompt.json --select .response -j",
        ],
        groups: [
            OptionGroup(title: "Output", options: [.appendedOutput, .select, .join]),
            OptionGroup(title: "The end", options: [.count, .duration, .until, .maxEventSize]),
            OptionGroup(title: "Carrying on", options: [.reconnect, .noReconnect]),
        ] + OptionGroup.connecting,
        run: { try await StreamCommand(context: $0).printLines() })
}

private struct StreamCommand: Sendable {
    let context: Context
    let watch: ConnectionWatch

    init(context: Context) { (self.context, watch) = (context, ConnectionWatch(context)) }

    private var arguments: Arguments { context.arguments }

    func printEvents() async throws {
        let printer: StreamPrinter = try StreamPrinter(context)
        try await withSource(defaults: [.accept: MediaType.eventStream.description]) { remote in
            var options: StreamOptions = options()
            options.lastEventID = arguments.text(.lastEventID) ?? remote?.request.headers[.lastEventID]
            if arguments.has(.failEvent) {
                options.failureEvents = Set(
                    arguments.values(.failEvent) + (remote?.request.method ?? .get == .get ? [] : ["error"]))
            }
            let sink = try await StreamSink(context, firstEventID: options.lastEventID)
            options.lastEventID = sink.savedEventID ?? options.lastEventID
            let feed: Feed<ServerSentEvent> =
                remote.map { $0.client.events(for: $0.request, options: options) }
                ?? FileChunks(.standardInput).events(options)
            try await copy(feed.makeBatches(), by: printer, to: sink)
        }
    }

    func printLines() async throws {
        let printer: StreamPrinter = try StreamPrinter(context)
        try await withSource(defaults: [:]) { remote in
            let feed: Feed<String> =
                remote.map { $0.client.lines(for: $0.request, options: options()) }
                ?? FileChunks(.standardInput).lines(options())
            try await copy(feed.makeBatches(), by: printer, to: StreamSink(context, firstEventID: nil))
        }
    }

    /// Runs `work` with the request and its client, or with `nil` for standard input.
    /// `defaults` are headers that the library will add, for `--print-curl` to show.
    private func withSource(defaults: Headers, _ work: ((client: Client, request: Request)?) async throws -> Void)
        async throws
    {
        let url: String = try arguments.url()
        guard url != "-" else {
            if let option = [Option.state, .printCurl].first(where: arguments.has) {
                throw Failure.usage("\(option.flag) needs a URL, not standard input.")
            }
            return try await work(nil)
        }
        let request: Request = try await arguments.request(for: url)
        var described: Request = request
        described.headers.fill(from: defaults)
        if let id = arguments.text(.lastEventID) { described.headers[.lastEventID] = id }
        try await context.connect(for: described, curlFlags: ["--no-buffer"]) { try await work(($0, request)) }
    }

    private func options() -> StreamOptions {
        var options: StreamOptions = StreamOptions()
        options.endMarkers =
            arguments.values(.until).map { .data($0) } + arguments.values(.untilEvent).map { .event($0) }
        if arguments.has(.select) { options.endMarkers.append(.data("[DONE]", isRequired: false)) }
        options.reconnects = arguments.given.last { [.reconnect, .noReconnect].contains($0.option) }.map {
            $0.option == .reconnect
        }
        (options.defaultRetry, options.retry) = arguments.reconnection
        options.maxEventSize = arguments.size(.maxEventSize) ?? options.maxEventSize
        options.onStateChange = { [watch] state in
            switch state {
            case .connecting: watch.willConnect()
            case .open: watch.didOpen()
            case .waiting(let delay, let error): watch.willWait(delay, after: error)
            case .closed: break
            }
        }
        return options
    }

    /// Writes after each batch, since that is when the command may have to wait.
    private func copy(_ batches: Batches, by printer: StreamPrinter, to sink: StreamSink) async throws {
        do {
            try await watch.stoppingAfterDuration {
                var printer: StreamPrinter = printer
                defer { printer.noteIfNothingWasSelected() }
                while !printer.isDone, let batch = try await batches.next() {
                    var position: String? = batch.position
                    for entry in batch.entries where !printer.isDone {
                        printer.print(entry, of: batch)
                        if printer.isDone { position = entry.id }
                        if printer.buffer.count > StreamPrinter.bufferLimit {
                            try sink.drain(&printer.buffer, position: entry.id)
                        }
                    }
                    try sink.drain(&printer.buffer, position: position)
                }
            }
        } catch {
            try? sink.close()
            throw error
        }
        try sink.close()
    }
}
