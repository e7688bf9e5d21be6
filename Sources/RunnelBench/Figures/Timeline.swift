import RunnelCore

/// A run's work and latencies in steps of equal length. The length doubles as needed, to keep their number bounded.
struct Timeline: Sendable {
    struct Step: Sendable {
        var work = Work()
        /// Of the operations that have ended in it.
        var latency = Histogram()
        /// A stored report has only these of its latencies. Of several, the greatest are kept: the true ones are no greater.
        var storedMarks: Marks?

        var marks: Marks? {
            latency.count > 0
                ? Marks(p50: latency.percentile(50), p99: latency.percentile(99)).raised(to: storedMarks) : storedMarks
        }

        static func += (left: inout Step, right: Step) {
            left.work += right.work
            left.latency.add(right.latency)
            left.storedMarks = left.storedMarks?.raised(to: right.storedMarks) ?? right.storedMarks
        }
    }

    struct Marks: Sendable {
        let p50: Duration
        let p99: Duration

        fileprivate func raised(to other: Marks?) -> Marks {
            Marks(p50: max(p50, other?.p50 ?? p50), p99: max(p99, other?.p99 ?? p99))
        }
    }

    static let stepLimit: Int = 200

    private(set) var stepLength: Duration = .milliseconds(50)
    private(set) var steps: [Step] = []
    /// The times of the step that was added to last, which spares most additions a division.
    private var latest: (span: Range<Duration>, index: Int) = (.zero ..< .zero, 0)

    init() {}

    init(steps: [Step], stepLength: Duration) {
        self.steps = steps
        self.stepLength = stepLength
    }

    mutating func add(_ work: Work, latency: Duration? = nil, repeats: Int = 1, at time: Duration) {
        let index = index(ofStepAt: time)
        steps[index].work += work
        if let latency { steps[index].latency.record(latency, repeats: repeats) }
    }

    /// Adds a timeline that starts `offset` after this one.
    mutating func add(_ other: Timeline, offset: Duration) {
        while stepLength < other.stepLength { doubleSteps() }
        for (place, step) in other.steps.enumerated() {
            add(step, at: offset + other.stepLength * place + other.stepLength / 2)
        }
    }

    mutating func add(_ step: Step, at time: Duration) {
        let index = index(ofStepAt: time)
        steps[index] += step
    }

    private mutating func index(ofStepAt time: Duration) -> Int {
        if !latest.span.contains(time) { moveToStep(at: time.clamped) }
        return latest.index
    }

    private mutating func moveToStep(at time: Duration) {
        while time >= stepLength * Self.stepLimit { doubleSteps() }
        let index = min(Int(time / stepLength), Self.stepLimit - 1)
        while steps.count <= index { steps.append(Step()) }
        latest = (stepLength * index..<stepLength * (index + 1), index)
    }

    private mutating func doubleSteps() {
        steps = stride(from: 0, to: steps.count, by: 2).map { steps[$0...].prefix(2).reduce(into: Step(), +=) }
        stepLength *= 2
        latest = (.zero ..< .zero, 0)
    }
}
