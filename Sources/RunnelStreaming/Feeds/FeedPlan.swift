import RunnelCore

/// All that a feed's operators have said about it, other than how its elements are made.
package struct FeedPlan: Sendable {
    struct Resumption: Sendable {
        let usesEventIDs: Bool
        /// Makes the request that carries on from a position, in place of a header or a parameter.
        let request: (@Sendable (Request, FeedPosition) throws -> Request)?
        let position: StreamPosition?
    }

    let format: StreamFormat
    /// `nil` if the messages come from no request.
    let request: Request?
    let clock: any Clock<Duration>
    let makeSource: @Sendable (FeedRules) -> any MessageSource
    var options: StreamOptions
    var resumption: Resumption?
    /// Whether the source sends the position itself, in a message.
    package var sourceSendsPosition: Bool = false
    var backlogLimit: Int = FeedPlace.backlogLimit
    /// Set once `response()` has started the feed. It holds the run until a loop takes that over.
    var started: Locked<FeedRun?>?

    package init(
        _ format: StreamFormat, request: Request? = nil, options: StreamOptions,
        clock: any Clock<Duration> = ContinuousClock(), source: @escaping @Sendable (FeedRules) -> any MessageSource
    ) {
        self.format = format
        self.request = request
        self.options = options
        self.clock = clock
        makeSource = source
    }

    /// `processing` is `nil` for a loop over elements.
    func makeRun(processing: ProcessingOptions? = nil) -> FeedRun {
        guard let started else { return FeedRun(self, processing: processing) }
        guard resumption == nil else { return Self.refusal("Call resuming before response, not after.") }
        guard let run = started.replace(with: nil) else { return Self.refusal("A reply's body can be read only once.") }
        run.adopt(checksErrors: options.checksErrors, processing: processing)
        return run
    }

    func rules(processing: ProcessingOptions?) -> FeedRules {
        var rules = FeedRules(format, options: options, answering: request, processing: processing)
        if let resumption {
            rules.positions = resumption.usesEventIDs ? .eventIDs : .inspected
            rules.dropsReplays = true
            rules.savesPosition = resumption.position != nil
        }
        rules.backlogLimit = backlogLimit
        rules.sendsPositionInHeader =
            options.positionParameter == nil && resumption?.request == nil && !sourceSendsPosition
        if let request { rules.reconnects = options.reconnects ?? (request.method == .get && rules.positions != .none) }
        return rules
    }

    private static func refusal(_ reason: String) -> FeedRun {
        let batch = Batch(end: .failed(HTTPError.invalidRequest(reason)))
        return FeedPlan(.lines, options: StreamOptions()) { _ in FixedSource(batch) }.makeRun()
    }
}
