import RunnelCore

/// A stream whose reply has begun.
public struct FeedResponse<Element: Sendable>: Sendable {
    /// The status and headers of the first reply. ``StreamOptions/onStateChange`` is told those of later ones.
    public let head: ResponseHead
    /// The events, lines or values. They can be read once, and dropping them unread closes the connection.
    public let body: Feed<Element>
}

extension Feed {
    /// Makes the request now, and returns the reply's head together with its elements.
    ///
    /// ```swift
    /// let response = try await client.events(for: request).response()
    /// print(response.head.headers["X-Request-ID"] ?? "")
    /// for try await event in response.body { print(event.data) }
    /// ```
    ///
    /// - Returns: The head and the elements. A feed that does not come from a request has the head of a plain 200.
    /// - Throws: What a loop over the feed would throw before its first element, such as a status that is not 2xx.
    public func response() async throws -> FeedResponse<Element> {
        let run = plan.makeRun()
        let head = try await run.open()
        var body = self
        body.plan.started = Locked(run)
        body.plan.resumption = nil
        return FeedResponse(head: head, body: body)
    }
}
