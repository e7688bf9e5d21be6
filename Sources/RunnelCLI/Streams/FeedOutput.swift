import RunnelKit

/// Where the output for a feed's messages goes.
enum FeedOutput {
    /// Standard output, a device or a pipe, which gets each message at least once. A prompt may share its terminal.
    case stream(Output, prompt: Console?)
    /// A regular file, without a saved position.
    case log(FollowedFile)
    /// A regular file that the position writes to, which gets each message exactly once.
    case positionsLog(StreamPosition)
    case command(MessageCommand)

    /// Opens the output, and the saved position if there is one.
    static func open(_ settings: FeedSettings, in context: Context, hasPrompt: Bool) async throws -> (
        FeedOutput, StreamPosition?
    ) {
        let log = settings.outputPath.flatMap { FileStatus(path: $0)?.isRegular == false ? nil : $0 }
        let position = try settings.statePath.map {
            try StreamPosition(path: $0, output: log, adoptsOtherFeed: settings.adoptsState)
        }
        if position != nil, log == nil {
            let sentence = "The reader of the output has gone, and may not have taken the last messages."
            let advice = "With --exec and no pipe, the position moves only past messages that a program has handled."
            context.interrupts.failIfReaderGoes(Failure(exitCode: .cannotWrite, sentence: sentence, advice: advice))
        }
        if let command = settings.command { return (.command(command), position) }
        if let log { return (try position.map(positionsLog) ?? .log(FollowedFile(path: log)), position) }
        let output = try await context.output(path: settings.outputPath, mode: .append)
        // A position counts what waits in a pipe as handled, so that pipe stays small.
        if position == nil { output.enlargePipe(to: 512 << 10) }
        return (.stream(output, prompt: hasPrompt && settings.outputPath == nil ? context.console : nil), position)
    }

    mutating func write(_ chunk: FeedChunk) async throws {
        guard chunk.count > 0 else { return }
        guard case .command(let command) = self else { return try write(chunk.bytes) }
        try await command.run(chunk)
    }

    mutating func write(_ bytes: [UInt8]) throws {
        switch self {
        case .stream(let output, nil):
            try output.write(bytes)
        case .stream(let output, let prompt?):
            try prompt.withBarsHidden {
                try output.write(bytes)
                try output.finish()
            }
        case .log(var log):
            if !bytes.isEmpty { try log.append(bytes) }
            self = .log(log)
        case .positionsLog(let position):
            try position.markHandled(appending: Data(bytes))
        case .command:
            break
        }
    }

    /// On a terminal, leaves the cursor at the start of a line.
    func endLine() {
        if case .stream(let output, _) = self { try? output.finish() }
    }
}
