import RunnelCore

extension Feed {
    /// This feed, carrying on from its position after each dropped connection, and without the messages that the server
    /// then sends again.
    ///
    /// ```swift
    /// let position = try StreamPosition(path: "alerts.state")
    /// let alerts = client.lines(for: .get("/alerts/json")).decoding(Alert.self)
    /// for try await alert in alerts.resuming(with: FeedCursor(parameter: "since") { $0.id }, savingTo: position) {
    ///     try await page(alert)
    /// }
    /// ```
    ///
    /// An element counts as handled when the loop asks for the next one. So if the loop's body throws or breaks, the next
    /// run starts with that element, unless the body has called ``StreamPosition/markHandled(appending:)``. Put nothing
    /// that reads ahead between this feed and the loop. The closures that decode may be given replays.
    ///
    /// - Parameters:
    ///   - cursor: Where the position is, and how it is sent. By default it is the ID of each server-sent event.
    ///   - position: The file that keeps the position between runs. It serves one loop at a time.
    public func resuming(with cursor: FeedCursor<Element> = .eventID, savingTo position: StreamPosition? = nil) -> Feed
    {
        var plan = plan
        plan.resumption = .init(usesEventIDs: cursor.usesEventIDs, request: cursor.request, position: position)
        plan.options.positionParameter = cursor.parameter ?? plan.options.positionParameter
        guard let read = cursor.position else { return Feed(plan, isVerbatim: isVerbatim, make: make) }
        return Feed(plan, isVerbatim: false) { [make] message, position, coding in
            guard let element = try make(message, &position, coding) else { return nil }
            position = read(element)
            return element
        }
    }
}
