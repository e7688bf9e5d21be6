import RunnelCore

/// What is known of an operation that has not ended.
struct OpenOperation {
    /// When it was due.
    var since: Duration
    let number: Int
    let isMeasured: Bool
    /// Which of the workload's requests it sends.
    let entry: Int

    var status: HTTPStatus?
    /// When a reply that is no refusal began.
    var acceptedAt: Duration?
    /// What it has brought so far.
    var work = Work()
    /// The parts of that which are in the totals and in the rates already. A failure takes them back.
    var inTotals = Work()
    var inRates = Work()
    var lastMovement: Duration?
    var lastEvent: Duration?
    var lastEventInPeriod: Duration?
    /// Whether it may go on after the run, and so is not waited for.
    var isSettled: Bool = false

    init(_ slot: Schedule.Slot, entry: Int, at now: Duration) {
        since = slot.due ?? now
        number = slot.number
        isMeasured = slot.isMeasured
        self.entry = entry
    }

    /// Whether it is a stream that was open through the last half of the time from `start` to `end`, with no event in it.
    func isSilent(from start: Duration, to end: Duration) -> Bool {
        let middle = (start + end) / 2
        return start < end && acceptedAt ?? .never <= middle && lastEventInPeriod ?? .zero < middle
    }
}
