import RunnelCore

/// The rules by which arrivals become figures, for the subscribers on one thread. It takes no lock and reads no clock.
///
/// A message often arrives before its publisher has the reply, and counts only once that is a success.
struct DeliveryLedger {
    /// That of the measured period. Earlier messages are in no figure.
    var start: Duration = .never
    private(set) var figures = FeedFigures()
    private(set) var connectTime = Histogram()
    private(set) var httpVersions: Set<String> = []
    private(set) var errorsByCause: [String: Int] = [:]
    private(set) var firstFailure: (error: any Error, time: Duration)?
    /// The subscribers that have connected or failed to.
    private(set) var settledCount: Int = 0

    private var published = NumberSet()
    private var answered = NumberSet()
    /// The arrivals of each message that has had no reply.
    private var unanswered: [Int: (lags: Histogram, repeats: Int)] = [:]

    // MARK: Subscribers

    mutating func noteConnection(isFirst: Bool, isHTTP2: Bool, setUpTime: Duration) {
        connectTime.record(setUpTime)
        httpVersions.insert(isHTTP2 ? "HTTP/2" : "HTTP/1.1")
        guard isFirst else { return figures.reconnects += 1 }
        figures.subscribers += 1
        settledCount += 1
    }

    /// A subscriber has given up for good.
    mutating func noteFailure(_ error: any Error, hasConnected: Bool, at now: Duration) {
        errorsByCause[ErrorCause.name(of: error), default: 0] += 1
        figures.subscriberErrors += 1
        firstFailure = firstFailure ?? (error, now)
        if !hasConnected { settledCount += 1 }
    }

    // MARK: Messages

    /// `isFirst` says whether it is new to its subscriber.
    mutating func noteArrival(of mark: Mark, isFirst: Bool, at now: Duration) {
        guard isMeasured(mark) else { return }
        guard published.contains(mark.number) else {
            if !answered.contains(mark.number) { hold(mark, isFirst: isFirst, at: now) }
            return
        }
        guard isFirst else { return figures.repeated += 1 }
        figures.lag.record(now - mark.due)
        figures.timeline.add(Work(completed: 1), latency: now - mark.due, at: mark.due - start)
    }

    mutating func noteReply(to mark: Mark, isSuccess: Bool) {
        answered.insert(mark.number)
        let (lags, repeats) = unanswered.removeValue(forKey: mark.number) ?? (Histogram(), 0)
        guard isSuccess else { return }
        published.insert(mark.number)
        figures.repeated += repeats
        figures.lag.add(lags)
        figures.timeline.add(Timeline.Step(work: Work(completed: lags.count), latency: lags), at: mark.due - start)
    }

    private mutating func hold(_ mark: Mark, isFirst: Bool, at now: Duration) {
        guard isFirst else { return unanswered[mark.number, default: (Histogram(), 0)].repeats += 1 }
        unanswered[mark.number, default: (Histogram(), 0)].lags.record(now - mark.due)
    }

    /// A mark's time has been cut to the microsecond.
    private func isMeasured(_ mark: Mark) -> Bool { mark.due + .microseconds(1) > start }
}
