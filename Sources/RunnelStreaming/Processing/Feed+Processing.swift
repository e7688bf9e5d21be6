import RunnelCore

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
    ///   - handle: Gets the output of a batch, or by default whenever the feed would have to wait. The position moves when it returns.
    /// - Throws: What the closures throw, and what a loop over the feed would.
    public func process(
        _ options: ProcessingOptions = ProcessingOptions(), isolation: isolated (any Actor)? = #isolation,
        inspect: (FeedMessage, _ output: inout [UInt8]) throws -> Inspection, handle: (FeedChunk) async throws -> Void
    ) async throws {
        let processor = FeedProcessor(plan.makeRun(processing: options), options: options)
        guard !isVerbatim else { return try await processor.run(inspect: inspect, handle: handle) }
        try await processor.run(
            inspect: { message, output in
                var position: String?
                guard try message.isEndMarker || message.isContent && make(message, &position, processor.coding) != nil
                else {
                    return Inspection(.unwanted)
                }
                var inspection = try inspect(message, &output)
                inspection.position = inspection.position ?? position
                return inspection
            }, handle: handle)
    }

    /// Hands the elements to a handler in batches, as for one transaction each.
    ///
    /// ```swift
    /// let letters = try DeadLetterFile(path: "bad.jsonl")
    /// try await trades.resuming(with: cursor, savingTo: position)
    ///     .process(in: BatchOptions(size: 1000, retries: 3), onDeadLetter: letters.append) { batch in
    ///         try await database.insert(batch)
    ///     }
    /// ```
    ///
    /// - Parameters:
    ///   - batches: How large a batch is, and how a handler that throws is retried.
    ///   - onDeadLetter: Keeps a message that does not decode, or on which the handler has failed for good. Without it,
    ///     either ends the feed.
    ///   - isolation: The actor on which the handler runs.
    ///   - handle: Deals with all of the elements, or throws and has dealt with none.
    /// - Throws: What the closures throw, and what a loop over the feed would.
    public func process(
        in batches: BatchOptions, onDeadLetter: (@Sendable (DeadLetter) async throws -> Void)? = nil,
        isolation: isolated (any Actor)? = #isolation, handle: ([Element]) async throws -> Void
    ) async throws {
        var options = ProcessingOptions()
        options.batches = batches
        options.onDeadLetter = onDeadLetter
        let processor = FeedProcessor(plan.makeRun(processing: options), options: options)
        var elements: [Element] = []
        var latest: Element?
        try await processor.run { message, _ in
            var inspection = Inspection(.unwanted)
            // As in a loop, the end of an answer is no element.
            guard message.isContent, !EndMarker.done.matches(type: "", data: message.data) else { return inspection }
            do {
                latest = try make(message, &inspection.position, processor.coding)
                if latest != nil { inspection.use = .wanted }
            } catch  where onDeadLetter != nil {
                (inspection.use, inspection.damage) = (.damaged, "\(error)")
            }
            return inspection
        } didTake: { place in
            if place == 0 { elements = [] }
            if let latest { elements.append(latest) }
        } handle: { chunk in
            if chunk.count > 0 { try await handle(Array(elements[chunk.range])) }
        }
    }
}
