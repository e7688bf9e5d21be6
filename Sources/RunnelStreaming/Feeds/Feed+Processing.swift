import RunnelCore

/// How ``Feed/process(_:isolation:inspect:handle:)`` reads a feed.
public struct ProcessingOptions: Sendable {
    /// The most messages in one chunk. By default a chunk has all that have arrived.
    public var chunkLimit: Int = .max
    /// Whether the messages should be JSON, which ``FeedMessage/json`` then lends.
    ///
    /// One that starts like an object and is none is *damaged*: it is not inspected, and the feed fails at its end. So does
    /// a feed without any JSON. Other text among the JSON, such as `ping`, is inspected as usual.
    public var expectsJSON: Bool = false
    /// Whether the feed fails unless a message is found to be ``Inspection/isLast``.
    public var awaitsLast: Bool = false
    /// Whether the output is meant to have a model's answer, so that it is a failure if all of it is blank.
    public var extractsAnswer: Bool = false

    /// Makes the default options.
    public init() {}
}

/// The output for some messages, which count as handled once it has been dealt with.
public struct FeedChunk: Sendable {
    /// What was written for the messages, in order.
    public let bytes: [UInt8]
    /// The number of messages. It is 0 in a chunk that has only faults.
    public let count: Int
    /// The event type of the last message; empty if it is no event.
    public let type: String
    /// The position of the last message, or else of the feed; empty if there is none.
    public let position: String
    /// The damaged messages and the server's errors since the last chunk. The feed goes on, and fails at its end.
    public let faults: [StreamError]
}

extension Feed {
    /// Turns the messages into bytes, without making a string or a value of each. The `runnel` command is built on this.
    ///
    /// ```swift
    /// var options = ProcessingOptions()
    /// options.expectsJSON = true
    /// try await client.lines(for: request).process(options) { message, output in
    ///     guard let title = message.json?["title"].string else { return Inspection(.unwanted) }
    ///     output += (title + "\n").utf8
    ///     return Inspection(.wanted)
    /// } handle: { chunk in
    ///     try position.markHandled(appending: Data(chunk.bytes))
    /// }
    /// ```
    ///
    /// Unlike a loop, it reads on past an error inside the stream, and throws that at the end.
    ///
    /// - Parameters:
    ///   - options: What is expected of the messages.
    ///   - isolation: The actor on which the closures run.
    ///   - inspect: Judges a message, and appends its output. That is taken back unless the message is wanted and new, so
    ///     the closure should have no other effect. It sees end markers too.
    ///   - handle: Gets the output whenever the feed would have to wait. The position moves when it returns.
    /// - Throws: What the closures throw, and what a loop over the feed would.
    public func process(
        _ options: ProcessingOptions = ProcessingOptions(), isolation: isolated (any Actor)? = #isolation,
        inspect: (FeedMessage, _ output: inout [UInt8]) throws -> Inspection, handle: (FeedChunk) async throws -> Void
    ) async throws {
        let run = plan.makeRun(processing: options)
        var output: [UInt8] = []
        func inspectMade(_ message: FeedMessage, into output: inout [UInt8]) throws -> Inspection {
            var position: String?
            guard try message.isEndMarker || make(message, &position, run.coding) != nil else {
                return Inspection(.unwanted)
            }
            var inspection = try inspect(message, &output)
            inspection.position = inspection.position ?? position
            return inspection
        }
        do {
            while try await run.refill() {
                output.removeAll(keepingCapacity: true)
                let chunk =
                    try isVerbatim
                    ? run.takeChunk(into: &output, by: inspect) : run.takeChunk(into: &output, by: inspectMade)
                if let chunk { try await handle(chunk) }
                try run.markHandled()
            }
        } catch {
            await run.abandon()
            throw error
        }
    }
}
