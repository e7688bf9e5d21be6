import RunnelCore

// What a benchmark's settings come to.
extension Benchmark {
    static let rateLimit: Double = 1e9

    var trace: Trace? { kind == .chat ? chat.trace : nil }

    /// Whether each operation has a time at which it is due.
    var isPaced: Bool { rate != nil || trace != nil }

    /// The length of the measured period, unless a count ends it sooner.
    var plannedDuration: Duration { (duration ?? (count == nil ? .seconds(10) : .never)).clamped }

    /// These settings with their defaults filled in, and within their bounds.
    var normalized: Benchmark {
        var plan = self
        plan.rate = rate.flatMap { $0 > 0 ? min($0, Self.rateLimit) : nil }
        plan.connections = max(1, connections)
        plan.streams = max(1, streams)
        if let trace {
            let measured = trace.times.count { $0 / chat.speed >= warmup.clamped.inSeconds }
            plan.count = min(measured, count ?? .max)
            plan.rate = nil
            plan.firstNumber = 0
        }
        if kind == .feed {
            let rate = plan.rate ?? FeedOptions.defaultRate
            plan.rate = rate
            // The grace then starts with the last message, whatever has become of its reply.
            plan.duration = duration ?? count.map { Duration(clampingSeconds: Double($0) / rate) }
            plan.streams = 1
            plan.firstNumber = 0
            plan.opensConnectionsAsNeeded = true
        }
        if !plan.isPaced { plan.opensConnectionsAsNeeded = false }
        return plan
    }
}
