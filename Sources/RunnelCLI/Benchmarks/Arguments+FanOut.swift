import RunnelBench
import RunnelKit
import RunnelQuery

// How `runnel bench feed` publishes and subscribes.
extension Arguments {
    func feedOptions(for subscription: Request, isSocket: Bool) async throws -> FeedOptions {
        guard isSocket || !has(.benchSend) else { throw Failure.usage("--send needs a ws:// or wss:// URL.") }
        guard !isSocket || has(.cursor) || !has(.cursorParameter) else {
            throw Failure.usage("--cursor-param needs --cursor for a WebSocket, as in --cursor .id.")
        }
        var options = FeedOptions()
        options.publishRequest = try await publishRequest(beside: subscription)
        options.body = text(.publishBody) ?? options.body
        options.ramp = time(.ramp) ?? options.ramp
        options.subscription = values(.benchSend).map(WebSocketMessage.text)
        if let field = try expressions(.cursor, JSONField.init).last { options.cursor = { field.text(in: $0) } }
        options.cursorParameter = text(.cursorParameter)
        options.retry = reconnectionPolicy
        return options
    }

    /// As with a mirror, the subscribers' credentials stay with their origin.
    private func publishRequest(beside subscription: Request) async throws -> Request {
        // The command's own server takes both at one URL.
        guard let url = text(.publish) ?? (operands.count == 1 ? subscription.target.text : nil) else {
            throw Failure.usage("runnel bench feed needs --publish URL, to which it POSTs the messages.")
        }
        var request = try subscription.moved(to: Target(Self.absolute(url)))
        request.method = .post
        // They describe the subscription, and its body.
        request.headers.remove { [.accept, .contentType, .lastEventID].contains($0) }
        var own = Request(request.target.text)
        try await addHeaders(of: .publishHeader, to: &own)
        request.headers.remove { own.headers.contains($0) || own.options.omittedHeaders.contains($0) }
        request.headers.fill(from: own.headers)
        request.options.omittedHeaders.formUnion(own.options.omittedHeaders)
        try request.validate()
        return request
    }
}
