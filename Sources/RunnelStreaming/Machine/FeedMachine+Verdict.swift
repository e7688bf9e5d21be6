import RunnelCore

extension FeedMachine {
    /// Throws unless the run, which has ended, is a success. The more telling failure comes first.
    func verdict() throws {
        guard let ending else { return }
        if case .failed(let error) = ending { throw error }
        if let serverError { throw serverError }
        if let lines = connection.foreignLines {
            throw StreamError.wrongContent(
                "The reply has lines, but no server-sent event.", type: .text, start: lines.start)
        }
        if !ending.isLimit { try answer.checkReasons(to: rules.question, allowing: rules.allowedReasons) }
        switch ending {
        case .lost(let error): throw error
        case .ended, .noContent, .optionalMarker: try checkCompleteness(at: ending)
        case .count, .duration, .matched, .failed: break
        }
        if !ending.isLimit, rules.processing?.extractsAnswer == true, !hasTakenSomething, let what = answer.content.name
        {
            throw StreamError(.missedAnswer, "The answer has \(what), and nothing was selected from it.")
        }
        if let missingPosition { throw missingPosition }
        try content.check(damagedCount: tally.damaged, ending: ending)
    }

    /// Whether the verdict is a failure however the feed would go on.
    var hasShownFailure: Bool {
        serverError != nil || connection.foreignLines != nil
            || (try? answer.checkReasons(to: rules.question, allowing: rules.allowedReasons)) == nil
    }

    /// The error if the feed should be resumed, and cannot be.
    var missingPosition: StreamError? {
        guard rules.dropsReplays, rules.isRemote, handedOutCount > 0, place.position.isEmpty else { return nil }
        return StreamError(.noPosition, "No message has had a position, so the feed cannot be resumed.")
    }

    /// Throws if a stream that has ended by itself lacks something that it should have had.
    private func checkCompleteness(at ending: FeedEnding) throws {
        if rules.processing?.awaitsLast == true {
            throw StreamError(.missingEndMarker, "The stream ended before any message matched the end condition.")
        }
        if case .optionalMarker = ending {
            // It stands for any other marker.
        } else if let marker = rules.markers.first(where: \.isRequired) {
            throw StreamError(.missingEndMarker, "The stream ended without its end marker, \(marker.name).")
        }
        guard rules.checksAnswers else { return }
        try answer.checkEnding()
        if case .noContent = ending { return }
        if rules.format == .events, rules.isRemote, tally.received == 0 {
            throw StreamError(.unfinishedAnswer, "The answer is missing: the stream ended without any event.")
        }
        try answer.checkResponses(to: rules.question)
    }
}
