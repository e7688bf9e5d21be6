import RunnelCore

/// The events or lines of one HTTP reply after another.
final class ResponseSource: MessageSource {
    private let client: Client
    private let format: StreamFormat
    /// Whether a line that was cut off can be fetched again.
    private let resumes: Bool
    private let usesEventIDs: Bool
    private let acceptsLines: Bool
    private var reader: StreamReader
    /// `nil` without a body to read.
    private var chunks: ResponseBody.AsyncIterator?

    init(by client: Client, options: StreamOptions, rules: FeedRules) {
        self.client = client
        format = rules.format
        resumes = rules.dropsReplays
        usesEventIDs = rules.positions == .eventIDs
        acceptsLines = options.acceptsLines
        reader = StreamReader(format, options: options)
    }

    var coding: JSONCoding { client.coding }
    var reconnectionTime: Duration? { reader.reconnectionTime }

    func open(_ request: Request, from position: FeedPosition?) async throws -> ResponseHead {
        chunks = nil
        // Events have that ID until one states another. Under another cursor they keep that of the last event.
        reader.restart(from: usesEventIDs ? position?.text ?? "" : nil)
        // A task keeps its deepest stack for life, so the pipeline runs on one that ends.
        let (client, expectsEvents, acceptsLines) = (client, format == .events, acceptsLines)
        async let pending = Opening(request, by: client, expectsEvents: expectsEvents, acceptsLines: acceptsLines)
        let opening = try await pending
        if opening.content == .json { reader.expectWholeBody() }
        if opening.content == .lines { reader.expectLines() }
        if opening.content != .none { chunks = opening.body.makeAsyncIterator() }
        return opening.head
    }

    func next() async throws -> Batch {
        guard chunks != nil else { return Batch(end: .noContent) }
        guard let chunk = try await chunks?.next() else { return reader.finish(refusingCutJSON: resumes) }
        return chunk.withUnsafeBytes(batch)
    }

    func batch(of bytes: UnsafeRawBufferPointer) -> Batch { reader.read(bytes) }

    func disconnect() { chunks = nil }

    func close(after ending: FeedEnding?) { chunks = nil }
}
