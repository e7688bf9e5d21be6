import RunnelKit
import RunnelQuery

extension SocketSession {
    /// The session that the flags of `ws` describe, without its input.
    init(_ context: Context, settings: inout FeedSettings) async throws {
        let arguments = context.arguments
        self.init(opening: try await Self.steps(arguments, settings: &settings))
        options.subprotocols = arguments.values(.subprotocol).flatMap { $0.pieces(between: ",") }.map(\.trimmed)
        options.compresses = !arguments.has(.noCompress)
        options.maxMessageSize = arguments.size(.maxMessageSize) ?? options.maxMessageSize
        options.pingInterval = arguments.limit(.pingInterval) ?? options.pingInterval
        options.pingTimeout = arguments.limit(.pingTimeout) ?? options.pingTimeout
        options.reconnectsAlways = arguments.has(.reconnectAlways)

        heartbeat = arguments.text(.heartbeat).map { (.text($0), arguments.limit(.heartbeatInterval) ?? .seconds(20)) }
        let programs = try arguments.programs(.reply, JQExpression<JSONSelection>.init)
        if !programs.isEmpty { reply = { message in try programs.flatMap { try $0.replies(to: message) } } }
        decompressesMessages = settings.processing.expectsJSON || arguments.has(.expect) || arguments.has(.reply)
        linger = arguments.time(.linger)
        echoes = arguments.has(.echo)
        // Any other close is an error or a reconnection, whose message has the reason.
        onClose = { frame in
            if frame.isNormal, !frame.reason.isEmpty { context.console.note(WebSocketError(frame).description) }
        }
    }

    private static func steps(_ arguments: Arguments, settings: inout FeedSettings) async throws -> [SocketStep] {
        var conditions = try arguments.programs(.expect, JQExpression<JSONCondition>.init)[...]
        let template = try settings.template(in: arguments.text(.send).map { Data($0.utf8) }, named: "the last --send")
        let lastSend = arguments.given.lastIndex { $0.option == .send }
        var steps: [SocketStep] = []
        for (index, given) in arguments.given.enumerated() {
            switch given.option {
            case .send:
                guard index == lastSend, let template else {
                    steps.append(.text(given.value))
                    continue
                }
                steps.append(.send { [.text(String(utf8: template.json(at: $0)))] })
            case .sendFile:
                let file = try await Arguments.open("@" + given.value)
                steps += try TextFile.lines(in: await file.text(), name: file.path).filter { !$0.isEmpty }.map(
                    SocketStep.text)
            case .sendCommand:
                let command = PrintingCommand(line: given.value, option: .sendCommand)
                steps.append(
                    .send {
                        try await command.lines(variables: ["RUNNEL_ID": $0?.text ?? ""]).map(WebSocketMessage.text)
                    })
            case .expect:
                guard let condition = conditions.popFirst() else { continue }
                steps.append(
                    .expect(within: arguments.limit(.connectTimeout) ?? .seconds(10)) { message in
                        try message.data.withUnsafeBytes { try JSONView($0).map(condition.matches) ?? false }
                    })
            default:
                continue
            }
        }
        return steps
    }
}

extension JQExpression<JSONSelection> {
    /// A message that is not JSON is a string, on which an error only means that the program is not for it.
    fileprivate func replies(to message: WebSocketMessage) throws -> [WebSocketMessage] {
        try message.data.withUnsafeBytes { bytes in
            if let json = JSONView(bytes) { return try replies(to: json) }
            return JSONNode(String(utf8: bytes)).bytes.withUnsafeBytes { (try? JSONView($0).map(replies)) ?? [] }
        }
    }

    private func replies(to json: JSONView) throws -> [WebSocketMessage] {
        var replies: [WebSocketMessage] = []
        var scratch: [UInt8] = []
        try forEachResult(in: json, scratch: &scratch) { replies.append(.text(String(utf8: $0))) }
        return replies
    }
}
