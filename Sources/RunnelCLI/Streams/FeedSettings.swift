import RunnelKit
import RunnelQuery

/// The flags that `sse`, `lines` and `ws` share, in the library's terms. They are checked before anything is opened.
struct FeedSettings: Sendable {
    /// Where positions come from, if the feed is resumed.
    enum Cursor { case eventID, path }

    var stream: StreamOptions
    var processing: ProcessingOptions = ProcessingOptions()
    let inspector: MessageInspector
    let cursor: Cursor?
    let statePath: String?
    let adoptsState: Bool
    /// `nil` for standard output.
    let outputPath: String?
    let command: MessageCommand?
    let deadLetterPath: String?
    let statusPath: String?
    /// Set if the position goes in the request's body.
    private(set) var body: PositionTemplate?

    /// The path of `--cursor-into`.
    private let positionField: JSONField?

    init(_ context: Context) throws {
        let arguments = context.arguments
        try Self.check(arguments)
        inspector = try MessageInspector(context)
        cursor = arguments.has(.cursor) ? .path : arguments.has(.state) || arguments.has(.cursorInto) ? .eventID : nil
        statePath = arguments.text(.state)
        adoptsState = arguments.has(.adoptState)
        outputPath = arguments.text(.appendedOutput).flatMap { $0 == "-" ? nil : $0 }
        let line = arguments.has(.echo) ? nil : arguments.text(.exec)
        command = line.map { MessageCommand(line: $0, timeLimit: arguments.limit(.execTimeout) ?? .never) }
        deadLetterPath = arguments.text(.deadLetter)
        statusPath = arguments.text(.status)
        positionField = try arguments.expressions(.cursorInto, JSONField.init).last

        stream = StreamOptions(
            lastEventID: arguments.text(.lastEventID), until: arguments.endMarkers, retry: arguments.reconnectionPolicy)
        stream.positionParameter = arguments.text(.cursorParameter)
        stream.count = arguments.number(.count)
        stream.duration = arguments.limit(.duration)
        stream.staleAfter = arguments.limit(.staleAfter).flatMap { $0 < .never ? $0 : nil }
        stream.monitor = statusPath.map { _ in FeedMonitor() }
        stream.checksErrors = arguments.toggle(on: .checkErrors, off: .noCheckErrors)
        stream.allowedFinishReasons = Set(arguments.values(.allowFinish))
        stream.reconnects = arguments.toggle(on: .reconnect, off: .noReconnect)
        stream.maxEventSize = arguments.size(.maxEventSize) ?? stream.maxEventSize
        stream.onStateChange = { [printsToReader = outputPath == nil] state in
            if case .open = state, printsToReader { context.interrupts.watchReader() }
            // A stream that ends cleanly and comes back is no trouble.
            guard case .waiting(let delay, let error?) = state else { return }
            context.console.note("\(Failure(error).sentence ?? "") Connecting again in \(delay.asText).")
        }

        if command != nil { processing.batches = Self.batches(context) }
        processing.expectsJSON = [Option.select, .filter, .failIf, .untilMatch, .cursor].contains(where: arguments.has)
        processing.awaitsLast = arguments.has(.untilMatch)
        processing.extractsAnswer = arguments.has(.select)
    }

    /// The place for `--cursor-into` in `json`; `nil` without that flag. `name` says where the JSON is from.
    mutating func template(in json: Data?, named name: String) throws -> PositionTemplate? {
        let template = try positionField.map { try PositionTemplate(json, at: $0, named: name) }
        stream.startsAtPosition = template?.hasPosition
        return template
    }

    /// With `--cursor-into`, a POST is a feed too.
    mutating func sendPosition(inBodyOf request: Request) async throws {
        guard positionField != nil else { return }
        let json = request.body?.isReplayable == true ? try await request.body?.collect(upTo: 64 << 20) : nil
        body = try template(in: json, named: "the request's body")
        stream.reconnects = stream.reconnects ?? true
    }

    private static func batches(_ context: Context) -> BatchOptions {
        let arguments = context.arguments
        var batches = BatchOptions(size: arguments.number(.batch) ?? 1, retries: arguments.number(.execRetry) ?? 0)
        batches.wait = arguments.time(.batchWait) ?? batches.wait
        batches.backoff = arguments.reconnectionPolicy.backoff
        batches.onRetry = { context.console.note("\($0) Running it again in \($1.asText).") }
        return batches
    }

    private static func check(_ arguments: Arguments) throws {
        let needs: [(Option, Option)] = [
            (.batch, .exec), (.batchWait, .batch), (.execTimeout, .exec), (.execRetry, .exec), (.adoptState, .state),
            (.heartbeatInterval, .heartbeat),
        ]
        if let (option, other) = needs.first(where: { arguments.has($0) && !arguments.has($1) }) {
            throw Failure.usage("\(option.flag) needs \(other.flag).")
        }
        let notForAnswers: [Option] = [
            .select, .filter, .event, .format, .join, .until, .untilEvent, .untilMatch, .includeEnd, .exec, .deadLetter,
            .state, .cursor,
        ]
        let conflicts = notForAnswers.map { (Option.answer, $0) } + [(.cursorInto, .cursorParameter)]
        if let (first, second) = conflicts.first(where: { arguments.has($0) && arguments.has($1) }) {
            throw Failure.usage("\(first.flag) cannot be used with \(second.flag).")
        }
        // A status replaces its file, and a dead letter would spoil a saved position.
        for (first, second) in [
            (Option.status, Option.state), (.status, .appendedOutput), (.status, .deadLetter), (.deadLetter, .state),
        ] {
            guard let path = arguments.text(first), let other = arguments.text(second) else { continue }
            if URL(filePath: path).standardized.absoluteURL == URL(filePath: other).standardized.absoluteURL {
                throw Failure.usage("\(first.flag) and \(second.flag) need a file each.")
            }
        }
        guard !arguments.has(.exec) || !arguments.has(.appendedOutput) else {
            throw Failure.usage("--exec cannot be used with --output; redirect the command's own output instead.")
        }
        try checkCursor(arguments)
    }

    /// Only events have a position of their own, and a way to send it back.
    private static func checkCursor(_ arguments: Arguments) throws {
        let name = arguments.command.name
        guard name != Command.sse.name,
            let flag = [Option.cursor, .cursorParameter, .cursorInto, .state].first(where: arguments.has)
        else { return }
        let canSend = [Option.cursorParameter, .cursorInto, .sendCommand].contains(where: arguments.has)
        guard !arguments.has(.cursor) || !canSend else { return }
        let missing = arguments.has(.cursor) ? "--cursor-param or --cursor-into" : "--cursor"
        throw Failure.usage("\(flag.flag) needs \(missing) in runnel \(name), as in --cursor .id --cursor-param since.")
    }
}
