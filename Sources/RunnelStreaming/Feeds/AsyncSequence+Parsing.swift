import RunnelCore

extension AsyncSequence where Self: Sendable, Element: ContiguousBytes {
    /// The lines of these chunks. Only CR, LF and CRLF end one, blank ones are kept, and the last needs no ending.
    public var lines: Feed<String> { lines(StreamOptions()) }

    /// The server-sent events of these chunks. An end in the middle of an event's data throws.
    public var events: Feed<ServerSentEvent> { events(StreamOptions()) }

    /// The lines of these chunks, with the size limit and end markers of `options`.
    public func lines(_ options: StreamOptions) -> Feed<String> { Feed(plan(.lines, options: options)) }

    /// The events of these chunks, with the first ID, size limit, end markers and failure events of `options`.
    public func events(_ options: StreamOptions) -> Feed<ServerSentEvent> { Feed(plan(.events, options: options)) }

    private func plan(_ format: StreamFormat, options: StreamOptions) -> FeedPlan {
        FeedPlan(format, options: options) { _ in
            ChunkedSource(makeAsyncIterator(), reader: StreamReader(format, options: options))
        }
    }
}
