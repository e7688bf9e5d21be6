import RunnelKit

extension Context {
    /// Prints a feed of `sse`, `lines` or `ws` to its end, or runs `--exec` for it.
    func follow<Element>(_ feed: Feed<Element>, _ settings: FeedSettings, hasPrompt: Bool = false) async throws {
        var (output, position) = try await FeedOutput.open(settings, in: self, hasPrompt: hasPrompt)
        let feed =
            settings.cursor.map { feed.resuming(with: $0 == .path ? .inspected : .eventID, savingTo: position) } ?? feed
        var inspector = settings.inspector
        var failure: (any Error)?
        do {
            try await feed.process(settings.processing) { message, bytes in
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
            failure = Failure(exitCode: .refused)
        } catch {
            if error is CancellationError { inspector.noteIfNothingWasSelected() }
            failure = error
        }
        output.endLine()
        do { try position?.close() } catch { failure = failure ?? error }
        if let failure { throw failure }
    }
}
