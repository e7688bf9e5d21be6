import RunnelCore

/// One reply, read by a ``FeedMachine`` for a caller that has its bytes. It does no I/O.
package struct PushedStream {
    private var machine: FeedMachine
    private var parser: StreamReader
    private var reader: BatchReader = BatchReader()

    package init(_ rules: FeedRules) {
        machine = FeedMachine(rules)
        parser = StreamReader(rules.format, options: StreamOptions())
    }

    /// Sends `request`, and returns a reply that such a stream accepts.
    package mutating func open(_ request: Request, by client: Client) async throws -> Response {
        let opening = try await Opening(request, by: client, expectsEvents: machine.rules.format == .events)
        if opening.content == .json { parser.expectWholeBody() }
        if opening.content == .none { machine.end(.noContent) }
        return Response(head: opening.head, body: opening.content == .none ? ResponseBody() : opening.body)
    }

    /// Passes on the messages that `chunk` completes. Returns whether the stream is complete, and throws if it has failed.
    package mutating func read(_ chunk: UnsafeRawBufferPointer, inspect: (FeedMessage) -> Inspection) throws -> Bool {
        try process(parser.read(chunk), inspect: inspect)
    }

    /// The body has ended cleanly. Throws if that is too early.
    package mutating func finish(inspect: (FeedMessage) -> Inspection) throws {
        _ = try process(parser.finish(), inspect: inspect)
    }

    private mutating func process(_ batch: Batch, inspect: (FeedMessage) -> Inspection) throws -> Bool {
        reader.load(batch)
        while reader.advance(&machine, inspect: inspect) { machine.markHandled() }
        if let fault = machine.takeFaults().first { throw fault }
        if let end = reader.takeEnd() { machine.endConnection(end, mayRetry: false) }
        guard machine.ending != nil else { return false }
        try machine.verdict()
        return true
    }
}
