import RunnelKit

/// Where printed messages go, and the position that moves once they are there.
struct StreamSink: Sendable {
    private enum Destination {
        /// Standard output, a device or a pipe, which gets each message at least once.
        case stream(Output)
        /// A regular file, without a saved position.
        case log(FollowedFile)
        /// A regular file that the position writes to, which gets each message exactly once.
        case positionsLog
    }

    let position: StreamPosition?
    let tracker: PositionTracker?

    private var destination: Destination
    /// Set while a prompt shares the terminal with standard output.
    private let promptsConsole: Console?

    init(_ context: Context, scheme: PositionTracker.Scheme?, firstEventID: String, hasPrompt: Bool) async throws {
        let arguments = context.arguments
        let path = arguments.text(.appendedOutput).flatMap { $0 == "-" ? nil : $0 }
        let log = path.flatMap { FileStatus(path: $0)?.isRegular == false ? nil : $0 }
        if let state = arguments.text(.state), let log {
            position = try StreamPosition(path: state, sharedOutput: log, firstEventID: firstEventID)
            destination = .positionsLog
        } else {
            position = try arguments.text(.state).map { try StreamPosition(path: $0, firstEventID: firstEventID) }
            if let log {
                destination = .log(try FollowedFile(path: log))
            } else {
                let output = try await context.output(path: path, mode: .append)
                // A saved position counts what waits in a pipe as handled, so that pipe stays small.
                if position == nil { output.enlargePipe(to: MessageConsumer.bufferLimit * 2) }
                destination = .stream(output)
            }
        }
        tracker = scheme.map { [position] scheme in
            PositionTracker(scheme, savingTo: position) { context.console.note(Self.sentence(for: $0, arguments)) }
        }
        promptsConsole = hasPrompt && path == nil ? context.console : nil
    }

    /// Writes `bytes`, and then moves the position past all that has been handled.
    mutating func write(_ bytes: [UInt8]) throws {
        switch destination {
        case .positionsLog:
            return try tracker?.save(appending: Data(bytes)) ?? ()
        case _ where bytes.isEmpty:
            break
        case .stream(let output):
            try write(bytes, to: output)
        case .log(var log):
            if log.sizeAtItsPath == nil { log = try FollowedFile(path: log.file.path) }
            destination = .log(log)
            try log.file.write(bytes)
        }
        try tracker?.save()
    }

    /// On a terminal, leaves the cursor at the start of a line.
    func endLine() {
        if case .stream(let output) = destination { try? output.finish() }
    }

    func close() throws {
        endLine()
        tracker?.endConnection()
        try position?.close()
    }

    private func write(_ bytes: [UInt8], to output: Output) throws {
        guard let promptsConsole else { return try output.write(bytes) }
        try promptsConsole.withBarsHidden {
            try output.write(bytes)
            try output.finish()
        }
    }

    private static func sentence(for warning: PositionTracker.Warning, _ arguments: Arguments) -> String {
        switch warning {
        case .noPositions where arguments.has(.cursor): Failure.join(warning.sentence, "check the path of --cursor")
        case .noPositions: Failure.join(warning.sentence, "--cursor takes one from the JSON")
        case .otherFeed: Failure.join(warning.sentence, "each feed needs a --state file of its own")
        }
    }
}
