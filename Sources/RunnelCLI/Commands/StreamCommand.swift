import RunnelKit

extension Command {
    static let sse: Command = Command(
        name: "sse", operands: "URL|-", summary: "Print server-sent events, and reconnect if the connection drops",
        details: [
            "To follow a feed from cron, use --state, -o, and a --duration shorter than the interval. Each "
                + "run then resumes where the last one stopped, and a run that overlaps another exits 75. Add -s "
                + "only once a run has shown no warning, since it hides them."
        ],
        examples: [
            "runnel sse https://example.com/feed --where '.bot == false' --select .title",
            "runnel sse https://example.com/feed --state feed.state -o feed.log --duration 55",
            "runnel sse https://example.com/chat --json @prompt.json --select '.choices[0].delta.content' -j",
        ],
        groups: [
            OptionGroup(title: "Output", options: [.appendedOutput, .format, .event, .filter, .select, .join, .exec]),
            OptionGroup(
                title: "When to stop", options: [.count, .duration, .until, .untilEvent, .untilMatch, .includeEnd]),
            OptionGroup(
                title: "When to fail", options: [.failEvent, .failIf, .checkErrors, .noCheckErrors, .maxEventSize]),
            OptionGroup(
                title: "Reconnecting and resuming",
                options: [.reconnect, .noReconnect, .lastEventID, .cursor, .cursorParameter, .state]),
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
            "runnel lines http://localhost:11434/api/generate --json @prompt.json --select .response -j",
            "runnel lines https://example.com/alerts --cursor .id --cursor-param since --state alerts.state --exec ./page",
        ],
        groups: [
            OptionGroup(title: "Output", options: [.appendedOutput, .filter, .select, .join, .exec]),
            OptionGroup(title: "When to stop", options: [.count, .duration, .until, .untilMatch, .includeEnd]),
            OptionGroup(title: "When to fail", options: [.failIf, .checkErrors, .noCheckErrors, .maxEventSize]),
            OptionGroup(
                title: "Reconnecting and resuming",
                options: [.reconnect, .noReconnect, .cursor, .cursorParameter, .state]),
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
    private let watch: ConnectionWatch
    private let settings: MessageConsumer.Settings

    init(_ context: Context) throws {
        self.context = context
        watch = ConnectionWatch(context)
        settings = try MessageConsumer.Settings(context)
    }

    private var arguments: Arguments { context.arguments }

    func printEvents() async throws {
        try await withSource(defaults: [.accept: MediaType.eventStream.description]) { remote in
            var options = options()
            options.lastEventID = arguments.text(.lastEventID) ?? remote?.request.headers[.lastEventID]
            let failsAtErrorEvent = expectsAnswer(from: remote) || checksErrors(from: remote)
            options.failureEvents = Set(arguments.values(.failEvent) + (failsAtErrorEvent ? ["error"] : []))
            let feed =
                remote.map { $0.client.events(for: $0.request, options: options) }
                ?? FileChunks(.standardInput).events(options)
            try await consume(feed, from: remote, firstEventID: options.lastEventID)
        }
    }

    func printLines() async throws {
        try await withSource(defaults: [:]) { remote in
            let feed =
                remote.map { $0.client.lines(for: $0.request, options: options()) }
                ?? FileChunks(.standardInput).lines(options())
            try await consume(feed, from: remote, firstEventID: nil)
        }
    }

    /// `defaults` are headers that the library will add, for `--print-curl` to show.
    private func withSource(defaults: Headers, _ work: (Remote?) async throws -> Void) async throws {
        let url = try arguments.url()
        guard url != "-" else {
            if let option = [Option.state, .cursor, .cursorParameter, .printCurl].first(where: arguments.has) {
                throw Failure.usage("\(option.flag) needs a URL, not standard input.")
            }
            return try await work(nil)
        }
        let request = try await arguments.request(for: url)
        var described = request
        described.headers.fill(from: defaults)
        if let id = arguments.text(.lastEventID) { described.headers[.lastEventID] = id }
        try await context.connect(for: described, curlFlags: ["--no-buffer"], errorBody: ErrorBody(arguments)) {
            try await work(Remote(client: $0, request: request))
        }
    }

    /// A GET or a file is a feed, which may carry records about errors. Any other request asks for one answer.
    private func expectsAnswer(from remote: Remote?) -> Bool { remote.map { $0.request.method != .get } ?? false }

    private func checksErrors(from remote: Remote?) -> Bool {
        arguments.toggle(on: .checkErrors, off: .noCheckErrors) ?? expectsAnswer(from: remote)
    }

    private func options() -> StreamOptions {
        var options = StreamOptions(until: arguments.endMarkers)
        options.reconnects = arguments.toggle(on: .reconnect, off: .noReconnect)
        options.retry = arguments.reconnectionPolicy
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

    private func consume<Element>(_ feed: Feed<Element>, from remote: Remote?, firstEventID: String?) async throws {
        var settings = settings
        settings.rules.checksErrors = checksErrors(from: remote)
        let consumer = try await MessageConsumer(context, settings, firstEventID: firstEventID ?? "")
        try await consumer.finish {
            try await watch.stoppingAfterDuration { try await consumer.consume(feed) }
        }
    }
}
