import RunnelCore

/// One reply, read by the rules of a stream that does not reconnect, for a caller that has its bytes. It does no I/O.
package struct PushedStream {
    private let filter: MessageFilter
    private let maxEventSize: Int
    private let format: StreamFormat
    private var reader: StreamReader

    package init(_ format: StreamFormat, answering request: Request, options: StreamOptions, rules: MessageRules) {
        self.format = format
        maxEventSize = options.maxEventSize
        filter = MessageFilter(rules, tracker: nil)
        reader =
            format == .lines
            ? .lines(options) : .events(options, lastEventID: nil, failures: request.defaultFailureEvents)
    }

    /// Sends `request`, and returns a reply that such a stream accepts.
    package mutating func open(_ request: Request, by client: Client) async throws -> Response {
        let opening = try await Opening(request, by: client, expectsEvents: format == .events)
        if opening.content == .json { reader.parser = WholeBodyParser(replacing: reader.parser, limit: maxEventSize) }
        return Response(head: opening.head, body: opening.content == .none ? ResponseBody() : opening.body)
    }

    /// Passes on the messages that `chunk` completes. Returns whether the stream is complete, and throws if it has failed.
    package mutating func read(_ chunk: UnsafeRawBufferPointer, deliver: (MessageFilter.Message) -> Void) throws -> Bool
    {
        var batch = reader.read(chunk)
        reader.screen(&batch)
        return try process(batch, deliver: deliver)
    }

    /// The body has ended cleanly. Throws if that is too early.
    package mutating func finish(deliver: (MessageFilter.Message) -> Void) throws {
        var batch = try reader.finish()
        batch.end = batch.end ?? reader.endWithoutMarker
        _ = try process(batch, deliver: deliver)
    }

    private func process(_ batch: Batch, deliver: (MessageFilter.Message) -> Void) throws -> Bool {
        for index in 0..<batch.messageCount where !filter.isComplete {
            _ = try filter.process(message: index, of: batch) { message in
                deliver(message)
                return true
            }
        }
        filter.endBatch(batch)
        if let message = filter.takeServerErrors().first { throw StreamError.reported(message, in: nil) }
        if filter.isComplete { return true }
        guard let end = batch.end else { return false }
        try end.get()
        try filter.checkEnd()
        return true
    }
}
