import RunnelCore

/// The events, lines, WebSocket messages or values of a stream, pulled as you read.
///
/// Nothing happens until a loop starts, and each loop over a request's feed makes the request anew.
/// Leaving the loop or cancelling closes the connection.
public struct Feed<Element: Sendable>: AsyncSequence, Sendable {
    /// Makes a message's element, or `nil` to skip it, and says what position it states. It may be given a replay.
    @usableFromInline package typealias Maker =
        @Sendable (FeedMessage, _ position: inout String?, JSONCoding) throws -> Element?

    var plan: FeedPlan
    /// Whether `make` only copies each message, so that a reader may skip it and take the message's bytes.
    let isVerbatim: Bool
    let make: Maker

    package init(_ plan: FeedPlan, isVerbatim: Bool, make: @escaping Maker) {
        self.plan = plan
        self.isVerbatim = isVerbatim
        self.make = make
    }

    /// A feed of given elements, which may end by throwing, as a stand-in for a ``StreamingClient`` returns.
    public init(_ elements: [Element], thenThrowing error: (any Error)? = nil) {
        var batch = Batch(end: error.map(Batch.End.failed) ?? .clean)
        for element in elements { batch.append(element as? ServerSentEvent ?? ServerSentEvent(data: "\(element)")) }
        let plan = FeedPlan(.events, options: StreamOptions()) { [batch] _ in FixedSource(batch) }
        self.init(plan, isVerbatim: false) { message, _, _ in elements.dropFirst(message.index).first }
    }

    /// Starts the stream.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(run: plan.makeRun(), make: make) }

    /// This feed, with the failures that servers report inside a 200 response thrown as ``StreamError``.
    ///
    /// The reply to any request but a GET is checked without this call. An error is thrown at once, with the server's words
    /// in ``StreamError/serverMessage``, and is not delivered. An answer in the format of OpenAI, Anthropic, Ollama or Gemini
    /// must end for a reason that is known to be good, or the loop throws after its last element. The message `[DONE]` ends
    /// the feed, and is not delivered.
    ///
    /// ```swift
    /// for try await event in client.events(for: .get("/jobs/7/output")).checkingErrors() { print(event.data) }
    /// ```
    public func checkingErrors() -> Feed {
        var feed = self
        feed.plan.options.checksErrors = true
        return feed
    }

    /// - Parameter transform: Returns `nil` to skip an element.
    package func transformed<Output>(by transform: @escaping @Sendable (Element, JSONCoding) throws -> Output?) -> Feed<
        Output
    > {
        Feed<Output>(plan, isVerbatim: false) { [make] message, position, coding in
            try make(message, &position, coding).flatMap { try transform($0, coding) }
        }
    }

    /// The same for a transform that only needs bytes. It spares making an element where that would change nothing.
    ///
    /// - Parameters:
    ///   - asEvent: Gives the type, data and ID of an element.
    ///   - transform: Is given a type, an ID, data that is valid UTF-8, and the client's coding.
    func transformingBytes<Output>(
        of asEvent: @escaping @Sendable (Element) -> ServerSentEvent,
        by transform: @escaping @Sendable (String, String, UnsafeRawBufferPointer, JSONCoding) throws -> Output?
    ) -> Feed<Output> {
        Feed<Output>(plan, isVerbatim: false) { [make, isVerbatim] message, position, coding in
            if isVerbatim, UTF8Validator.isValid(message.data) {
                return try transform(message.type, message.id, message.data, coding)
            }
            guard let event = try make(message, &position, coding).map(asEvent) else { return nil }
            return try event.data.withBytes { try transform(event.type, event.id, .init($0), coding) }
        }
    }

    /// Reads from the current chunk's elements, so that most calls do not suspend.
    public struct AsyncIterator: AsyncIteratorProtocol {
        @usableFromInline let run: FeedRun
        @usableFromInline let make: Maker

        /// The next element, or `nil` once the stream is complete.
        @inlinable
        public mutating func next() async throws -> Element? { try await next(isolation: nil) }

        /// The next element. It stays on the caller's actor, which spares a loop on the main actor two hops for each.
        @inlinable
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> Element? {
            repeat {
                var element: Element?
                let isTaken = try run.takeNext { message, position, coding in
                    element = try make(message, &position, coding)
                    return element != nil
                }
                if isTaken { return element }
            } while try await run.refill()
            return nil
        }
    }
}

extension Feed where Element == ServerSentEvent {
    init(_ plan: FeedPlan) {
        self.init(plan, isVerbatim: true) { message, _, coding in
            var event = message.event
            event.coding = coding
            return event
        }
    }
}

extension Feed where Element == String {
    init(_ plan: FeedPlan) { self.init(plan, isVerbatim: true) { message, _, _ in String(utf8: message.data) } }
}
