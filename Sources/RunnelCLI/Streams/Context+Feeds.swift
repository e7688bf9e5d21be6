import RunnelKit

extension Context {
    /// Prints a feed of `sse`, `lines` or `ws` to its end, or runs `--exec` for it.
    func follow<Element>(_ feed: Feed<Element>, _ settings: FeedSettings, hasPrompt: Bool = false) async throws {
        // The position's lock comes first, so that a second run leaves the first one's status alone.
        var (output, position) = try await FeedOutput.open(settings, in: self, hasPrompt: hasPrompt)
        let feed = settings.resuming(feed, savingTo: position)
        var failure: (any Error)?
        func read() async throws {
            guard let form = arguments.text(.answer) else { return try await process(feed, settings, into: &output) }
            try await printAnswer(of: feed, asJSON: form == "json", settings, into: &output)
        }
        do {
            if let path = settings.statusPath, let monitor = settings.stream.monitor {
                try await monitor.writingStatus(to: path, during: read)
            } else {
                try await read()
            }
        } catch {
            failure = error
        }
        output.endLine()
        do { try position?.close() } catch { failure = failure ?? error }
        if let failure { throw failure }
    }

    private func process<Element>(_ feed: Feed<Element>, _ settings: FeedSettings, into output: inout FeedOutput)
        async throws
    {
        var inspector = settings.inspector
        var processing = settings.processing
        let deadCount = Locked(0)
        if let file = try settings.deadLetterPath.map(DeadLetterFile.init) {
            processing.onDeadLetter = { [console] letter in
                try await file.append(letter)
                deadCount.withLock { $0 += 1 }
                console.note("Kept as a dead letter: \(letter.reason)")
            }
        }
        defer {
            if case let count = deadCount.current, count > 0, let path = settings.deadLetterPath {
                console.note("\(count == 1 ? "1 dead letter was" : "\(count) dead letters were") added to \(path).")
            }
        }
        do {
            try await feed.process(processing) { message, bytes in
                inspector.inspect(message, into: &bytes)
            } handle: { chunk in
                for fault in chunk.faults { interrupts.failIfReaderGoes(Failure(exitCode: Failure(fault).exitCode)) }
                try await output.write(chunk)
                if !chunk.faults.isEmpty { output.endLine() }
                for fault in chunk.faults {
                    console.line("runnel: \(fault.reason.dropLast()): \(fault.serverMessage ?? "")")
                }
            }
            inspector.noteIfNothingWasSelected()
        } catch let error as StreamError where error.kind == .reportedError {
            // It has been shown already.
            throw Failure(exitCode: .refused)
        } catch {
            if error is CancellationError { inspector.noteIfNothingWasSelected() }
            throw error
        }
    }

    private func printAnswer<Element>(
        of feed: Feed<Element>, asJSON: Bool, _ settings: FeedSettings, into output: inout FeedOutput
    ) async throws {
        var isMidLine = false
        // After a failure too, so that what follows starts on a line of its own.
        defer { if isMidLine { try? output.write([.lineFeed]) } }
        let answer = try await feed.answer { text in
            guard !asJSON else { return }
            try output.write(Array(text.utf8))
            isMidLine = true
        } failingIf: {
            try settings.inspector.isFailure($0)
        }
        isMidLine = false
        guard answer.isComplete || !asJSON else {
            throw Failure(
                exitCode: .endedEarly, sentence: "The answer was stopped before its end, so it is not printed.")
        }
        guard asJSON || !answer.text.isEmpty || answer.toolCalls.isEmpty else {
            throw Failure(exitCode: .badReply, sentence: "The answer has only tool calls, which --answer json prints.")
        }
        try output.write(Array((asJSON ? answer.json : "").utf8) + [.lineFeed])
    }
}

extension FeedSettings {
    fileprivate func resuming<Element>(_ feed: Feed<Element>, savingTo position: StreamPosition?) -> Feed<Element> {
        guard let source = cursor else { return feed }
        var cursor: FeedCursor<Element> = source == .path ? .inspected : .eventID
        if let body {
            cursor = cursor.sending { first, position in
                var request = first
                request.body = .bytes(body.json(at: position), type: first.body?.contentType)
                return request
            }
        }
        return feed.resuming(with: cursor, savingTo: position)
    }
}
