import RunnelKit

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

    init(_ context: Context) throws {
        let arguments = context.arguments
        try Self.check(arguments)
        inspector = try MessageInspector(context)
        cursor = arguments.has(.cursor) ? .path : arguments.has(.state) ? .eventID : nil
        statePath = arguments.text(.state)
        adoptsState = arguments.has(.adoptState)
        outputPath = arguments.text(.appendedOutput).flatMap { $0 == "-" ? nil : $0 }
        command = arguments.has(.echo) ? nil : arguments.text(.exec).map(MessageCommand.init)

        stream = StreamOptions(
            lastEventID: arguments.text(.lastEventID), until: arguments.endMarkers, retry: arguments.reconnectionPolicy)
        stream.positionParameter = arguments.text(.cursorParameter)
        stream.count = arguments.number(.count)
        stream.duration = arguments.limit(.duration)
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

        if command != nil { processing.chunkLimit = 1 }
        processing.expectsJSON = [Option.select, .filter, .failIf, .untilMatch, .cursor].contains(where: arguments.has)
        processing.awaitsLast = arguments.has(.untilMatch)
        processing.extractsAnswer = arguments.has(.select)
    }

    private static func check(_ arguments: Arguments) throws {
        guard !arguments.has(.exec) || !arguments.has(.appendedOutput) else {
            throw Failure.usage("--exec cannot be used with --output; redirect the command's own output instead.")
        }
        guard arguments.text(.cursorParameter) != "" else {
            throw Failure.usage("--cursor-param needs a name, such as since.")
        }
        guard !arguments.has(.adoptState) || arguments.has(.state) else {
            throw Failure.usage("--adopt-state needs --state.")
        }
        let name = arguments.command.name
        guard name != Command.sse.name,
            let flag = [Option.cursor, .cursorParameter, .state].first(where: arguments.has),
            let missing = [Option.cursor, .cursorParameter].first(where: { !arguments.has($0) })
        else { return }
        throw Failure.usage(
            "\(flag.flag) needs \(missing.flag) in runnel \(name), as in --cursor .id --cursor-param since.")
    }
}
