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
        main: [
            .send, .expect, .select, .filter, .reopen, .cursor, .cursorParameter, .state, .appendedOutput, .exec,
            .count, .header,
        ],
        groups: [
            OptionGroup(title: "Logging in and subscribing", options: [.send, .sendFile, .sendCommand, .expect]),
            OptionGroup(title: "Other input", options: [.heartbeat, .heartbeatInterval, .reply, .binary, .echo]),
            OptionGroup(title: "Output", options: [.appendedOutput, .messageFormat, .filter, .select, .join]),
            .service,
            OptionGroup(
                title: "When to stop", options: [.count, .duration, .until, .untilMatch, .includeEnd, .linger]),
            OptionGroup(title: "When to fail", options: [.failIf, .noCheckErrors, .maxMessageSize]),
            OptionGroup(
                title: "Reconnecting and resuming",
                options: [
                    .reopen, .reconnectAlways, .noReconnect, .cursor, .cursorParameter, .cursorInto, .state,
                    .adoptState,
                ]),
            OptionGroup(title: "WebSocket", options: [.subprotocol, .noCompress, .pingInterval, .pingTimeout]),
        ] + OptionGroup.connecting.removing(.priorKnowledge),
        run: SocketCommand.run)
}

private enum SocketCommand {
    static func run(_ context: Context) async throws {
        let arguments = context.arguments
        var settings = try FeedSettings(context)
        let choice = arguments.given.last { [.reopen, .reconnectAlways, .noReconnect].contains($0.option) }
        settings.stream.reconnects = choice.map { $0.option != .noReconnect }
        var session = try await SocketSession(context, settings: &settings)
        let target = Target(Arguments.absolute(try arguments.url()))
        var request = try await arguments.request(for: target.overHTTP.text)
        try await context.connect(for: request, curlFlags: ["--no-buffer"], errorBody: ErrorBody(arguments)) { client in
            // A saved position names its feed as the user does.
            request.target.scheme = target.scheme
            let input = MessageInput(
                isBinary: arguments.has(.binary), limit: session.options.maxMessageSize, console: context.console)
            defer { input.close() }
            session.input = SocketInput(isInteractive: input.hasPrompt, next: input.next, countRest: input.countRest)
            let feed = client.messages(for: request, options: settings.stream, session: session)
            try await context.follow(feed, settings, hasPrompt: input.hasPrompt)
        }
    }
}
