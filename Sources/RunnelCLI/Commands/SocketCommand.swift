import RunnelKit

extension Command {
    static let ws: Command = Command(
        name: "ws", operands: "URL",
        summary: "Send lines to a WebSocket, and print the messages that come back",
        details: [
            "Each line of standard input is sent as one message. On a terminal there is a prompt, and Ctrl-D "
                + "closes the connection."
        ],
        examples: [
            "runnel ws wss://example.com/rpc --count 1 < question.json",
            "runnel ws wss://example.com/prices --send '{\"subscribe\":\"all\"}' --select .price --reconnect",
            "runnel ws wss://example.com/posts --cursor .time_us --cursor-param cursor --state posts.state -o posts.log",
        ],
        groups: [
            OptionGroup(title: "Input", options: [.send, .binary, .echo]),
            OptionGroup(title: "Output", options: [.appendedOutput, .messageFormat, .filter, .select, .join, .exec]),
            OptionGroup(
                title: "When to stop", options: [.count, .duration, .until, .untilMatch, .includeEnd, .linger]),
            OptionGroup(title: "When to fail", options: [.failIf, .maxMessageSize]),
            OptionGroup(
                title: "Reconnecting and resuming", options: [.reopen, .noReconnect, .cursor, .cursorParameter, .state]),
            OptionGroup(title: "WebSocket", options: [.subprotocol, .noCompress, .pingInterval, .pingTimeout]),
        ] + OptionGroup.connecting,
        run: SocketCommand.run)
}

private final class SocketCommand: Sendable {
    private let context: Context
    private let watch: ConnectionWatch
    private let consumer: MessageConsumer
    private let input: MessageInput
    private let markers: [EndMarker]
    private let stopwatch: Stopwatch = Stopwatch()
    /// Whether `--count`, an end marker or `--until-match` has stopped the command.
    private let isStopped: Locked<Bool> = Locked(false)
    private let tally: Locked<UnsentTally> = Locked(UnsentTally())
    /// Since when nothing has come; `nil` while a message is being dealt with, however slow the reader.
    private let quietSince: Locked<Duration?> = Locked(.zero)

    private var arguments: Arguments { context.arguments }

    private init(_ context: Context, input: MessageInput, consumer: MessageConsumer) {
        self.context = context
        self.input = input
        self.consumer = consumer
        watch = ConnectionWatch(context)
        markers = context.arguments.endMarkers
    }

    static func run(_ context: Context) async throws {
        let arguments = context.arguments
        let settings = try MessageConsumer.Settings(context)
        let target = Target(Arguments.absolute(try arguments.url()))
        var request = try await arguments.request(for: target.overHTTP.text)
        try await context.connect(for: request, curlFlags: ["--no-buffer"], errorBody: ErrorBody(arguments)) { client in
            // A saved position names its feed as the user does.
            request.target.scheme = target.scheme
            let input = MessageInput(
                isBinary: arguments.has(.binary),
                limit: arguments.size(.maxMessageSize) ?? WebSocketOptions().maxMessageSize, console: context.console)
            defer { input.close() }
            let consumer = try await MessageConsumer(context, settings, hasPrompt: input.hasPrompt)
            let command = SocketCommand(context, input: input, consumer: consumer)
            command.watch.willConnect()
            try await consumer.finish { [request] in
                try await command.watch.stoppingAfterDuration { try await command.talk(to: request, by: client) }
            }
        }
    }

    /// Succeeds only if a stop flag has ended it, or all input was sent.
    private func talk(to request: Request, by client: Client) async throws {
        let reconnects = arguments.toggle(on: .reopen, off: .noReconnect) ?? arguments.has(.cursor)
        do {
            try await client.connect(request, options: options, reconnects: reconnects, resumingWith: consumer.tracker)
            {
                try await converse(over: $0)
            }
        } catch  where isStopped.current && (error is HTTPError || error is WebSocketError) {
            // The user has what they asked for, however the close went.
        } catch HTTPError.transport(let failure) where failure.cause == .unsentMessages {
            // The count below includes these.
        } catch  where watch.hasOpened && (error is HTTPError || error is WebSocketError) {
            var failure = Failure(error)
            if let unsent = await unsentInput() {
                failure.sentence = "\(failure.sentence ?? "") It left \(unsent) unsent."
            }
            throw failure
        }
        guard !isStopped.current else { return }
        if let unsent = await unsentInput() {
            throw Failure(exitCode: .endedEarly, sentence: "The connection ended with \(unsent) left unsent.")
        }
        guard let marker = arguments.text(.until) else { return try consumer.checkEnd() }
        throw Failure(exitCode: .endedEarly, sentence: "The connection ended without its end marker, \(marker).")
    }

    /// Words such as "3 messages"; `nil` if all was sent.
    private func unsentInput() async -> String? {
        let waiting = await input.countWaitingLines()
        let count = waiting.count + tally.current.count
        guard count > 0 else { return nil }
        return (waiting.isAll ? "" : "at least ") + (count == 1 ? "1 message" : "\(count) messages")
    }

    private var options: WebSocketOptions {
        var options = WebSocketOptions(
            subprotocols: arguments.values(.subprotocol).flatMap { $0.pieces(between: ",") }.map(\.trimmed))
        options.compresses = !arguments.has(.noCompress)
        options.maxMessageSize = arguments.size(.maxMessageSize) ?? options.maxMessageSize
        options.pingInterval = arguments.limit(.pingInterval) ?? options.pingInterval
        options.pingTimeout = arguments.limit(.pingTimeout) ?? options.pingTimeout
        options.retry = arguments.reconnectionPolicy
        options.onUnsent = { [tally] count in tally.withLock { $0.connectionLeft(unsent: count) } }
        options.onWait = { [watch] in watch.willWait($0, after: $1) }
        return options
    }

    /// Returns when the server has closed, or it is time to close.
    private func converse(over socket: any WebSocket) async throws {
        watch.didOpen()
        // What --send gives goes first, even if a greeting would end the command at once.
        var refusedCount = 0
        for text in arguments.values(.send) where try await !unlessClosed({ try await socket.send(text) }) {
            refusedCount += 1
        }
        tally.withLock { $0.beginConnection(refusedFirstMessages: refusedCount) }
        try await withThrowingTaskGroup(of: Bool.self) { group in
            group.addTask {
                if try await self.printMessages(from: socket) { self.isStopped.replace(with: true) }
                return true
            }
            group.addTask { try await self.sendInput(to: socket) }
            defer { group.cancelAll() }
            for try await isOver in group where isOver { return }
        }
    }

    /// Returns whether a stop flag ended it.
    private func printMessages(from socket: any WebSocket) async throws -> Bool {
        let buffering = socket as? any BufferingWebSocket
        let echoes = arguments.has(.echo)
        let pausesTimeouts = arguments.has(.exec)
        for try await message in socket.messages {
            quietSince.replace(with: nil)
            defer { quietSince.replace(with: stopwatch.elapsed) }
            if echoes { _ = try await unlessClosed { try await socket.send(message) } }
            let batch = Batch(message, andThoseWaitingIn: echoes ? nil : buffering, endingAt: markers)
            if pausesTimeouts { buffering?.setTimeoutsPaused(true) }
            defer { if pausesTimeouts { buffering?.setTimeoutsPaused(false) } }
            try await consumer.consume(batch)
            if consumer.isDone || batch.isTerminated {
                try consumer.checkEnd()
                return true
            }
        }
        return false
    }

    /// Returns whether it is time to close.
    private func sendInput(to socket: any WebSocket) async throws -> Bool {
        while let message = try await input.peek() {
            // Input is no answer to what came before the server's close, so it waits for another connection.
            guard socket.closeFrame == nil, try await unlessClosed({ try await socket.send(message) }) else {
                return false
            }
            input.markSent()
            tally.withLock { $0.countInput() }
        }
        if input.hasPrompt { return true }
        guard input.hasGivenMessages, ![Option.count, .until, .untilMatch, .duration].contains(where: arguments.has)
        else {
            return false
        }
        let linger = arguments.time(.linger) ?? .seconds(2)
        var due = stopwatch.elapsed + linger
        repeat {
            try await stopwatch.sleep(until: due)
            due = quietSince.current.map { $0 + linger } ?? stopwatch.elapsed + max(linger, .milliseconds(10))
        } while due > stopwatch.elapsed
        return true
    }

    /// Returns `false` if the connection has ended. `printMessages` reports why, after the messages that came before.
    private func unlessClosed(_ send: () async throws -> Void) async throws -> Bool {
        do {
            try await send()
            return true
        } catch  where error is WebSocketError || error is HTTPError {
            return false
        }
    }
}
