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
    /// Since when nothing has come; `nil` while a message is being dealt with, however slow the reader.
    private let quietSince: Locked<Duration?> = Locked(.zero)

    private var arguments: Arguments { context.arguments }

    init(_ context: Context) throws {
        let arguments: Arguments = context.arguments
        (self.context, watch, printer) = (context, ConnectionWatch(context), Locked(try StreamPrinter(context)))
        output = try context.output(path: nil, mode: .append)
        input = MessageInput(
            isBinary: arguments.has(.binary),
            limit: arguments.size(.maxMessageSize) ?? WebSocketOptions().maxMessageSize, console: context.console)
        markers = arguments.values(.until) + (arguments.has(.select) ? ["[DONE]"] : [])
    }

    func run() async throws {
        let request: Request = try await arguments.request(
            for: Target(Arguments.absolute(arguments.url())).overHTTP.text)
        defer {
            input.close()
            printer.current.noteIfNothingWasSelected()
        }
        try await context.connect(for: request, curlFlags: ["--no-buffer"]) { client in
            watch.willConnect()
            try await watch.stoppingAfterDuration { [self] in
                let sawMarker: Locked<Bool> = Locked(false)
                let talk: @Sendable (any WebSocket) async throws -> Void = { [self] in
                    sawMarker.replace(with: try await converse(over: $0))
                }
                if arguments.has(.reopen) {
                    try await client.withReconnectingWebSocket(request, options: options, talk)
                } else {
                    try await client.withWebSocket(request, options: options, talk)
                }
                if !sawMarker.current, input.hasUnsentMessage {
                    context.console.note("The server closed before all input had been sent.")
                }
                guard let marker = arguments.text(.until), !sawMarker.current else { return }
                throw Failure(
                    exitCode: .endedEarly, sentence: "The connection ended without its end marker, \(marker).")
            }
        }
    }

    private var options: WebSocketOptions {
        var options: WebSocketOptions = WebSocketOptions(
            subprotocols: arguments.values(.subprotocol).flatMap { $0.pieces(between: ",") }.map(\.trimmed))
        options.compresses = !arguments.has(.noCompress)
        options.maxMessageSize = arguments.size(.maxMessageSize) ?? options.maxMessageSize
        options.pingInterval = arguments.limit(.pingInterval) ?? options.pingInterval
        options.pingTimeout = arguments.limit(.pingTimeout) ?? options.pingTimeout
        (options.defaultRetry, options.retry) = arguments.reconnection
        options.onWait = { [watch] in watch.willWait($0, after: $1) }
        return options
    }

    /// Returns whether a stop flag ended it.
    private func converse(over socket: any WebSocket) async throws -> Bool {
        watch.didOpen()
        return try await withThrowingTaskGroup(of: Bool?.self) { group in
            // What --send gives goes first, even if a greeting would end the command at once.
            _ = try await unlessClosed { for text in arguments.values(.send) { try await socket.send(text) } }
            group.addTask { try await self.listen(to: socket) }
            group.addTask { try await self.speak(to: socket) ? false : nil }
            defer { group.cancelAll() }
            for try await case let isStopped? in group { return isStopped }
            return false
        }
    }

    private func listen(to socket: any WebSocket) async throws -> Bool {
        let buffering: (any BufferingWebSocket)? = socket as? any BufferingWebSocket
        let echoes: Bool = arguments.has(.echo)
        defer { try? printer.withLock { try flush(&$0) } }
        for try await message in socket.messages {
            quietSince.replace(with: nil)
            defer { quietSince.replace(with: stopwatch.elapsed) }
            if echoes { _ = try await unlessClosed { try await socket.send(message) } }
            let isDone: Bool = try printer.withLock { printer in
                var isMarker: Bool = false
                switch message {
                case .text(let text) where markers.contains(text): isMarker = true
                case _ where echoes: printer.countOne()
                case .text(let text): printer.print(text: text)
                case .binary(let data): printer.print(binary: data)
                }
                let isDone: Bool = isMarker || printer.isDone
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

    /// Sends the input. Returns whether it is then time to close.
    private func speak(to socket: any WebSocket) async throws -> Bool {
        while let message = try await input.peek() {
            guard try await unlessClosed({ try await socket.send(message) }) else { return false }
            input.markSent()
        }
        if input.hasPrompt { return true }
        guard input.hasGivenMessages, ![Option.count, .until, .duration].contains(where: arguments.has) else {
            return false
        }
        let linger: Duration = arguments.time(.linger) ?? .seconds(2)
        var due: Duration = stopwatch.elapsed + linger
        repeat {
            try await stopwatch.sleep(until: due)
            due = quietSince.current.map { $0 + linger } ?? stopwatch.elapsed + max(linger, .milliseconds(10))
        } while due > stopwatch.elapsed
        return true
    }

    /// Returns `false` if the connection has ended. The listener reports why, after the messages that came before.
    private func unlessClosed(_ send: () async throws -> Void) async throws -> Bool {
        do {
            try await send()
            return true
        } catch  where error is WebSocketError || error is HTTPError {
            return false
        }
    }
}
