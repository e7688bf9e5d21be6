extension WebSocketClient {
    /// Runs `body` for each new message of a feed, through dropped connections, until the server closes with 1000.
    ///
    /// Each connection carries on from the feed's position, and messages that the server then sends again are dropped. The
    /// position moves past a message when `body` has returned, so if it throws, the next run starts with that message.
    ///
    /// ```swift
    /// let cursor = FeedCursor<Post>(parameter: "cursor") { String($0.time) }
    /// let decode = { (message: WebSocketMessage) in try message.decode(as: Post.self, coding: client.coding) }
    /// try await client.followWebSocket(.get("/subscribe"), cursor: cursor, decoding: decode) {
    ///     print($0.text)
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - request: The request for a feed that has no position yet.
    ///   - cursor: Where the position is in each value, and how it is sent.
    ///   - position: The file that keeps the position between runs.
    ///   - options: How each connection is opened and kept. Its `reconnectRequest` is given the request with the position.
    ///   - isolation: The actor on which the closures run.
    ///   - decode: Returns a message's value, or `nil` to skip it.
    ///   - onConnect: Runs first on each connection, for instance to subscribe.
    ///   - body: Handles one value.
    /// - Throws: What the closures throw, and a failure of the connection that the retry policy does not retry.
    public func followWebSocket<Value>(
        _ request: Request, cursor: FeedCursor<Value>, savingTo position: StreamPosition? = nil,
        options: WebSocketOptions = WebSocketOptions(), isolation: isolated (any Actor)? = #isolation,
        decoding decode: (WebSocketMessage) throws -> Value?,
        onConnect: ((any WebSocket) async throws -> Void)? = nil, _ body: (Value) async throws -> Void
    ) async throws {
        let follower = FeedFollower(cursor, savingTo: position)
        defer { follower.tracker.endConnection() }
        try await connect(request, options: options, reconnects: true, resumingWith: follower.tracker) { socket in
            try await onConnect?(socket)
            for try await message in socket.messages {
                let decoded = try decode(message)
                if let value = try message.data.withUnsafeBytes({ try follower.admit(decoded, data: $0) }) {
                    try await body(value)
                }
                try follower.markHandled()
            }
        }
    }

    /// Makes each connection carry on from the position of `tracker`, if there is one.
    package func connect(
        _ request: Request, options: WebSocketOptions, reconnects: Bool, resumingWith tracker: PositionTracker?,
        isolation: isolated (any Actor)? = #isolation, _ body: (any WebSocket) async throws -> Void
    ) async throws {
        guard let tracker else { return try await connect(request, options: options, reconnects: reconnects, body) }
        var options = options
        options.reconnectRequest = { [own = options.reconnectRequest] _ in
            // The app's closure comes last, since it may sign the request.
            let resumed = try tracker.beginConnection(for: request)
            return try await own?(resumed) ?? resumed
        }
        try await connect(
            tracker.beginConnection(for: request), options: options, reconnects: reconnects,
            takeProgress: { tracker.endConnection() == .madeProgress }, body)
    }
}
