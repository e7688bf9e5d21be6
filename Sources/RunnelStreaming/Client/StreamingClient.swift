import RunnelCore

/// A client that reads server-sent events and lines. `Client` is one; depend on this protocol to use a stub in tests.
public protocol StreamingClient: Sendable {
    /// The server-sent events of `request`, through dropped connections.
    func events(for request: Request, options: StreamOptions) -> Feed<ServerSentEvent>

    /// The lines of the reply to `request`, whatever its content type.
    func lines(for request: Request, options: StreamOptions) -> Feed<String>
}

extension StreamingClient {
    /// The server-sent events of `request`, with the default options.
    public func events(for request: Request) -> Feed<ServerSentEvent> { events(for: request, options: StreamOptions()) }

    /// The lines of the reply to `request`, with the default options.
    public func lines(for request: Request) -> Feed<String> { lines(for: request, options: StreamOptions()) }
}

extension Client: StreamingClient {
    /// Reads the server-sent events of `request`.
    ///
    /// ```swift
    /// for try await event in api.events(for: .get("/feed")) {
    ///     print(event.type, event.data)
    /// }
    /// ```
    ///
    /// The request is sent when the loop starts, and leaving the loop closes the connection. A GET reconnects with
    /// `Last-Event-ID` when its connection ends.
    ///
    /// - Parameters:
    ///   - request: What to send, with any method.
    ///   - options: When the stream ends, whether it reconnects, and its size limit.
    /// - Returns: The events. Reading them throws `HTTPError` for a failure that is not retried, and ``StreamError``
    ///   for a wrong content type, a failure event or a missing end marker.
    public func events(for request: Request, options: StreamOptions) -> Feed<ServerSentEvent> {
        Feed(plan(.events, for: request, options: options))
    }

    /// Reads the reply to `request` line by line, whatever its content type.
    ///
    /// ```swift
    /// for try await entry in api.lines(for: .get("/log.ndjson")).decoding(Entry.self) {
    ///     print(entry)
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - request: What to send, with any method.
    ///   - options: When the stream ends, whether it reconnects, and its size limit.
    /// - Returns: The lines, without their line endings. Reading them throws `HTTPError` for a failure that is not
    ///   retried, and ``StreamError`` for a missing end marker.
    public func lines(for request: Request, options: StreamOptions) -> Feed<String> {
        Feed(plan(.lines, for: request, options: options))
    }

    private func plan(_ format: StreamFormat, for request: Request, options: StreamOptions) -> FeedPlan {
        var request = located(request, for: .stream)
        var options = options
        var defaults = format.headers
        defaults.remove(where: request.options.omittedHeaders.contains)
        request.headers.fill(from: defaults)
        if format == .events {
            options.lastEventID = options.lastEventID ?? request.headers[.lastEventID]
            request.headers[.lastEventID] = nil
        }
        return FeedPlan(format, request: request, options: options, clock: clock) { [options] in
            ResponseSource(by: self, options: options, rules: $0)
        }
    }
}
