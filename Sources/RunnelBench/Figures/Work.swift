import RunnelCore

/// Amounts of work. They are negative where they take back what a failed operation had brought.
struct Work: Sendable {
    var completed: Int = 0
    var errors: Int = 0
    var bytes: Int64 = 0
    var wireBytes: Int64 = 0
    var events: Int = 0

    static func += (left: inout Work, right: Work) {
        left.completed += right.completed
        left.errors += right.errors
        left.bytes += right.bytes
        left.wireBytes += right.wireBytes
        left.events += right.events
    }

    static prefix func - (work: Work) -> Work {
        Work(
            completed: -work.completed, errors: -work.errors, bytes: -work.bytes, wireBytes: -work.wireBytes,
            events: -work.events)
    }
}

/// The work that lies in the measured period, from which the rates come. An operation may count in part.
struct PeriodWork: Sendable {
    var completed: Double = 0
    var bytes: Double = 0
    var events: Double = 0
    var outputTokens: Double = 0
    var good: Double = 0

    mutating func add(_ work: Work, share: Double = 1) {
        completed += Double(work.completed) * share
        bytes += Double(work.bytes) * share
        events += Double(work.events) * share
    }

    static func += (left: inout PeriodWork, right: PeriodWork) {
        left.completed += right.completed
        left.bytes += right.bytes
        left.events += right.events
        left.outputTokens += right.outputTokens
        left.good += right.good
    }
}
