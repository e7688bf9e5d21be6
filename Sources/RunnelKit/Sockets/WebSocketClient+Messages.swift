extension WebSocketClient {
    /// The messages of a WebSocket as a feed, with the operators and the guarantees of events and lines.
    ///
    /// ```swift
    /// let cursor = FeedCursor<Post>(parameter: "cursor") { String($0.time) }
    /// let posts = api.messages(for: .get("/posts"), session: SocketSession(opening: [.text("subscribe")]))
    /// for try await post in posts.decoding(Post.self).resuming(with: cursor, savingTo: position) {
    ///     print(post.text)
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - request: The handshake request.
    ///   - options: When the feed ends, and whether and how it reconnects. By default it does if it is resumed.
    ///   - session: What is sent, and how each connection is opened and kept.
    /// - Returns: The messages. Reading them also throws if the server closes with a failure code, or if something that
    ///   was to be sent may not have arrived.
    public func messages(
        for request: Request, options: StreamOptions = StreamOptions(), session: SocketSession = SocketSession()
    ) -> Feed<WebSocketMessage> {
        // Only so that a saved position names its feed in full.
        let request = (self as? Client)?.located(request) ?? request
        var plan = FeedPlan(.socket, request: request, options: options, clock: clock) {
            SocketSource(by: self, session: session, rules: $0)
        }
        plan.sourceSendsPosition = session.opening.contains(where: \.isGivenPosition)
        return Feed(plan, isVerbatim: true) { message, _, _ in
            message.kind == .binary ? .binary(Data(message.data)) : .text(String(utf8: message.data))
        }
    }
}

extension Feed where Element == WebSocketMessage {
    /// Decodes each message as JSON, by default with the client's coding. Empty messages are skipped.
    public func decoding<Value: Decodable & Sendable>(_ type: Value.Type, coding: JSONCoding? = nil) -> Feed<Value> {
        transformed { $0.size == 0 ? Value?.none : .some(try $0.decode(as: type, coding: coding ?? $1)) }
    }

    /// Decodes each message with a closure.
    ///
    /// - Parameter decode: Returns a message's value, or `nil` to skip it, as for a greeting.
    public func decoding<Value: Sendable>(with decode: @escaping @Sendable (WebSocketMessage) throws -> Value?) -> Feed<
        Value
    > {
        transformed { message, _ in try decode(message) }
    }
}
