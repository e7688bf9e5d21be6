import RunnelKit

extension Command {
    static let sse: Command = Command(
        name: "sse", operands: "URL|-", summary: "Print server-sent events, and reconnect if the connection drops",
        details: [
            "To follow a feed from cron, use --state, -o, and a --duration shorter than the interval. Each "
                + "run then resumes where the last one stopped, and a run that overlaps another exits 75."
        ],
        examples: [
            "runnel sse https://example.com/feed --where '.bot == false' --select .title",
            "runnel sse https://example.com/feed --state feed.state -o feed.log --duration 55",
            "runnel sse https://example.com/chat --json @prompt.json --answer text",
        ],
        main: [
            .select, .filter, .answer, .state, .appendedOutput, .exec, .batch, .deadLetter, .count, .duration, .json,
            .header, .bearer,
        ],
        groups: [
            OptionGroup(
                title: "Output", options: [.appendedOutput, .format, .event, .filter, .select, .join, .answer]),
            .service,
            OptionGroup(
                title: "When to stop", options: [.count, .duration, .until, .untilEvent, .untilMatch, .includeEnd]),
            OptionGroup(
                title: "When to fail",
                options: [.failEvent, .failIf, .checkErrors, .noCheckErrors, .allowFinish, .maxEventSize]),
            OptionGroup(
                title: "Reconnecting and resuming",
                options: [
                    .reconnect, .noReconnect, .lastEventID, .cursor, .cursorParameter, .cursorInto, .state, .adoptState,
                ]),
        ] + OptionGroup.connecting,
        run: { try await StreamCommand($0).printEvents() })

    static let lines: Command = Command(
        name: "lines", operands: "URL|-", summary: "Print each line of a stream such as NDJSON, as it arrives",
        details: [
            "Lines have no IDs of their own. To resume a feed, say where the position is in each line (--cursor) "
                + "and how to send it back (--cursor-param)."
        ],
        examples: [
            "runnel lines https://example.com/log --duration 1m",
            "runnel lines http://localhost:11434/api/generate --json @prompt.json --answer text",
            "runnel lines https://example.com/alerts --cursor .id --cursor-param since --state alerts.state --exec ./page",
        ],
        main: [
            .select, .filter, .answer, .cursor, .cursorParameter, .state, .appendedOutput, .exec, .batch, .count,
            .duration, .json, .header,
        ],
        groups: [
            OptionGroup(title: "Output", options: [.appendedOutput, .filter, .select, .join, .answer]),
            .service,
            OptionGroup(title: "When to stop", options: [.count, .duration, .until, .untilMatch, .includeEnd]),
            OptionGroup(
                title: "When to fail", options: [.failIf, .checkErrors, .noCheckErrors, .allowFinish, .maxEventSize]),
            OptionGroup(
                title: "Reconnecting and resuming",
                options: [.reconnect, .noReconnect, .cursor, .cursorParameter, .cursorInto, .state, .adoptState]),
        ] + OptionGroup.connecting,
        run: { try await StreamCommand($0).printLines() })
}

private struct StreamCommand: Sendable {
    /// Where the bytes come from, unless that is standard input.
    private struct Remote {
        let client: Client
        let request: Request
    }

    private let context: Context
    private let settings: FeedSettings

    init(_ context: Context) throws {
        self.context = context
        settings = try FeedSettings(context)
    }

    private var arguments: Arguments { context.arguments }

    func printEvents() async throws {
        try await withSource(defaults: [.accept: "text/event-stream"]) { remote, settings in
            var options = settings.stream
            // A GET or a file may have ordinary events of that type.
            let failsAtErrorEvent = options.checksErrors == true || remote?.request.method ?? .get != .get
            options.failureEvents = Set(arguments.values(.failEvent) + (failsAtErrorEvent ? ["error"] : []))
            let feed =
                remote.map { $0.client.events(for: $0.request, options: options) }
                ?? FileChunks(.standardInput).events(options)
            try await context.follow(feed, settings)
        }
    }

    func printLines() async throws {
        try await withSource(defaults: [:]) { remote, settings in
            let options = settings.stream
            let feed =
                remote.map { $0.client.lines(for: $0.request, options: options) }
                ?? FileChunks(.standardInput).lines(options)
            try await context.follow(feed, settings)
        }
    }

    /// `defaults` are headers that the library will add, for `--print-curl` to show.
    private func withSource(defaults: Headers, _ work: (Remote?, FeedSettings) async throws -> Void) async throws {
        let url = try arguments.url()
        guard url != "-" else {
            if let option = [Option.state, .cursor, .cursorParameter, .cursorInto, .printCurl].first(
                where: arguments.has)
            {
                throw Failure.usage("\(option.flag) needs a URL, not standard input.")
            }
            return try await work(nil, settings)
        }
        let request = try await arguments.request(for: url)
        var settings = settings
        try await settings.sendPosition(inBodyOf: request)
        var described = request
        described.headers.fill(from: defaults)
        if let id = arguments.text(.lastEventID) { described.headers[.lastEventID] = id }
        try await context.connect(for: described, curlFlags: ["--no-buffer"], errorBody: ErrorBody(arguments)) {
            try await work(Remote(client: $0, request: request), settings)
        }
    }
}
