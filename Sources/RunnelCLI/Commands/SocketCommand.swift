import RunnelKit

extension Command {
    static let ws: Command = Command(
        name: "ws", operands: "URL",
        summary: "Talk to a WebSocket: lines in, messages out, with a prompt on a terminal",
        examples: [
            "runnel ws wss://example.com/chat",
            "runnel ws wss://example.com/prices --send '{\"subscribe\":\"all\"}' --select .price --reconnect",
            "runnel ws wss://example.com/rpc --count 1 < question.json",
        ],
        groups: [
            OptionGroup(title: "Messages", options: [.send, .binary, .echo, .messageFormat, .select, .join]),
            OptionGroup(title: "The end", options: [.count, .duration, .until, .linger, .maxMessageSize]),
            OptionGroup(
                title: "The socket", options: [.subprotocol, .noCompress, .pingInterval, .pingTimeout, .reopen]),
        ] + OptionGroup.connecting,
        run: { try await SocketCommand($0).run() })
}

private final class SocketCommand: Sendable {
    private let context: Context
    private let watch: ConnectionWatch
    private let printer: Locked<StreamPrinter>
    private let output: Output
    private let input: MessageInput
    private let markers: [String]
    private let stopwatch: Stopwatch = Stopwatch()
    /// Whether `--count` or an end marker has stopped the command.
    private let isStopped: Locked<Bool> = Locked(false)
    private let tally: Locked<UnsentTally> = Locked(UnsentTally())
    /// Since when nothing has come; `nil` while a message is being dealt with, however slow the reader.
    private let quietSince: Locked<Duration?> = Locked(.zero)

    private var arguments: Arguments { context.arguments }

    init(_ context: Context) throws {
        let arguments = context.arguments
        self.context = context
        watch = ConnectionWatch(context)
        printer = Locked(try StreamPrinter(context))
        output = context.standardOutput()
        input = MessageInput(
            isBinary: arguments.has(.binary),
            limit: arguments.size(.maxMessageSize) ?? WebSocketOptions().maxMessageSize, console: context.console)
        markers = arguments.values(.until) + (arguments.has(.select) ? ["[DONE]"] : [])
    }

    func run() async throws {
        let request = try await arguments.request(for: Target(Arguments.absolute(arguments.url())).overHTTP.text)
        defer {
            input.close()
            printer.current.noteIfNothingWasSelected()
        }
        try await context.connect(for: request, curlFlags: ["--no-buffer"]) { client in
            watch.willConnect()
            try await watch.stoppingAfterDuration { try await self.talk(to: request, by: client) }
        }
    }

    /// Succeeds only if a stop flag has ended it, or all input was sent.
    private func talk(to request: Request, by client: Client) async throws {
        do {
            if arguments.has(.reopen) {
                try await client.withReconnectingWebSocket(request, options: options) { try await converse(over: $0) }
            } else {
                try await client.withWebSocket(request, options: options) { try await converse(over: $0) }
            }
        } catch  where isStopped.current && (error is HTTPError || error is WebSocketError) {
            // The user has what they asked for, however the close went.
        } catch HTTPError.transport(let failure) where failure.countsUnsentMessages {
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
        guard let marker = arguments.text(.until) else { return }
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
        options.defaultRetry = arguments.reconnection.waits
        options.retry = arguments.reconnection.limited
        options.onUnsent = { [tally] count in tally.withLock { $0.connectionLeft(unsent: count) } }
        options.onWait = { [watch] in watch.willWait($0, after: $1) }
        return options
    }

    /// Returns when the server has closed, or it is time to close.
    private func converse(over socket: any WebSocket) async throws {
        watch.didOpen()
        defer { if isStopped.current || watch.hasDurationPassed { context.interrupts.markComplete() } }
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
        defer { try? printer.withLock { try flush(&$0) } }
        for try await message in socket.messages {
            quietSince.replace(with: nil)
            defer { quietSince.replace(with: stopwatch.elapsed) }
            if echoes { _ = try await unlessClosed { try await socket.send(message) } }
            let isDone = try printer.withLock { printer in
                var isMarker = false
                switch message {
                case .text(let text) where markers.contains(text): isMarker = true
                case _ where echoes: printer.countOne()
                case .text(let text): printer.print(text: text)
                case .binary(let data): printer.print(binary: data)
                }
                let isDone = isMarker || printer.isDone
                if isDone || buffering?.hasWaitingMessage != true || printer.buffer.count > StreamPrinter.bufferLimit {
                    try flush(&printer)
                }
                return isDone
            }
            if isDone { return true }
        }
        return false
    }

    private func flush(_ printer: inout StreamPrinter) throws {
        defer { printer.buffer.removeAll(keepingCapacity: true) }
        guard input.hasPrompt else { return try output.write(printer.buffer) }
        try context.console.withBarsHidden {
            try output.write(printer.buffer)
            try output.finish()
        }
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
        guard input.hasGivenMessages, ![Option.count, .until, .duration].contains(where: arguments.has) else {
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
