import RunnelCore

/// The measured part of a run, on the run's stopwatch.
struct Period: Sendable {
    var start: Duration = .never
    /// A count that is reached, or a cancellation, brings it forward.
    var end: Duration = .never
    var grace: Duration = .zero
    /// The time of day at its start.
    var date: Date = Date()

    init() {}

    /// The warm-up starts `now`.
    init(of benchmark: Benchmark, now: Duration) {
        let warmup = benchmark.warmup.clamped
        start = now + warmup
        end = start + benchmark.plannedDuration
        // Long answers would be left out if a chat were cut off too.
        grace = (benchmark.grace ?? (benchmark.kind == .chat ? .never : .seconds(10))).clamped
        date += warmup.inSeconds
    }

    func contains(_ time: Duration) -> Bool { start <= time && time <= end }

    /// How much of the time from `first` to `last` lies in it.
    func share(from first: Duration, to last: Duration) -> Double {
        if start <= first, last <= end { return 1 }
        let overlap = min(last, end) - max(first, start)
        return overlap > .zero ? overlap / (last - first) : 0
    }
}
