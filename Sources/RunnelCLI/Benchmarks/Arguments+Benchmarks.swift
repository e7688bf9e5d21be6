import RunnelBench
import RunnelKit
import RunnelQuery

extension Arguments {
    /// `nil` unless `-c` or `--rate` has a list.
    func sweepSteps() throws -> Sweep.Steps? {
        let rates = try benchRates()
        guard connectionCounts.count > 1 else { return rates.count > 1 ? .rates(rates) : nil }
        guard rates.count <= 1 else { throw Failure.usage("Only one of --connections and --rate can have a list.") }
        return .connections(connectionCounts)
    }

    /// The values of `-c` in `runnel bench`.
    var connectionCounts: [Int] { text(.benchConnections)?.pieces(between: ",").compactMap { Int($0.trimmed) } ?? [] }

    func benchmark(_ kind: Benchmark.Kind, url: String) async throws -> Benchmark {
        let target = Target(Self.absolute(url))
        var benchmark = Benchmark(kind, request: try await request(for: target.overHTTP.text))
        try setGoals(of: &benchmark)
        if kind == .chat { try await setChatOptions(&benchmark.chat) }
        if kind == .feed {
            benchmark.feed = try await feedOptions(for: benchmark.request, isSocket: target != target.overHTTP)
            // Its scheme says whether subscribers use a WebSocket.
            benchmark.request.target.scheme = target.scheme
        }
        benchmark.connections = connectionCounts.first ?? 1
        benchmark.streams = number(.streams) ?? 1
        benchmark.opensConnectionsAsNeeded = !has(.benchConnections)
        benchmark.grace = time(.grace)
        benchmark.rate = try benchRates().first
        benchmark.arrivals = text(.arrivals) == "poisson" ? .poisson : .even
        benchmark.duration = limit(.benchDuration)
        benchmark.count = number(.benchCount)
        benchmark.warmup = time(.warmup) ?? .zero
        benchmark.startTime = try startTime()
        benchmark.seed = number(.seed)
        benchmark.size = size(.size)
        benchmark.endMarkers = endMarkers
        benchmark.isLast = try matcher(for: .untilMatch)
        benchmark.isFailure = try matcher(for: .benchFailIf)
        benchmark.message = text(.benchSend).map(WebSocketMessage.text)
        if let condition = try expressions(.replyMatch, JSONCondition.init).last {
            benchmark.isReply = { $0.data.withUnsafeBytes { JSONView($0).map(condition.matches) ?? false } }
        }
        if let path = text(.bodies) {
            let file = try await Self.open("@" + path)
            try benchmark.readBodies(from: await file.text(), name: file.path)
            if !has(.method) { benchmark.request.method = .post }
        }
        if let path = text(.requests) {
            let file = try await Self.open("@" + path)
            try benchmark.readMix(from: await file.text(), name: file.path)
        }
        return benchmark
    }

    /// Whether any of an option's conditions holds; `nil` if it has none.
    private func matcher(for option: Option) throws -> (@Sendable (JSONView) -> Bool)? {
        let conditions = try expressions(option, JSONCondition.init)
        guard !conditions.isEmpty else { return nil }
        return { json in conditions.contains { $0.matches(json) } }
    }

    private func benchRates() throws -> [Double] {
        try (text(.rate)?.pieces(between: ",") ?? []).map { text in
            guard let rate = Double(text.trimmed), rate > 0, rate.isFinite else {
                throw Failure.usage("--rate takes a number above 0, or a list of them, not \"\(text)\".")
            }
            return rate
        }
    }

    private func startTime() throws -> Date? {
        guard let text = text(.startAt) else { return nil }
        // A time in milliseconds would be a wait of thousands of years.
        guard let seconds = Double(text), (0..<1e11).contains(seconds) else {
            throw Failure.usage("--start-at takes a Unix time in seconds, as date +%s prints, not \"\(text)\".")
        }
        return Date(timeIntervalSince1970: seconds)
    }

    /// The value of `--attain`.
    func attainment() throws -> Double {
        guard let text = text(.attain) else { return 0.99 }
        guard let share = Double(text), share > 0, share <= 1 else {
            throw Failure.usage("--attain takes a share above 0 and up to 1, such as 0.95, not \"\(text)\".")
        }
        return share
    }

    private func setGoals(of benchmark: inout Benchmark) throws {
        for goal in values(.slo).flatMap({ $0.pieces(between: ",") }) {
            let (name, value) = goal.cut(at: "=")
            // Other tools take a bare number for milliseconds, and Runnel's other flags for seconds.
            let time = value.flatMap { $0.trimmed.utf8.last?.isLetter == true ? Quantity.time($0.trimmed) : nil }
            switch (name.trimmed.lowercased(), time) {
            case ("latency", let time?): benchmark.latencyGoal = time
            case ("ttft", let time?) where benchmark.kind == .chat: benchmark.chat.firstTokenGoal = time
            case ("tpot", let time?) where benchmark.kind == .chat: benchmark.chat.perTokenGoal = time
            default:
                let example = benchmark.kind == .chat ? "ttft=500ms,tpot=50ms,latency=10s" : "latency=50ms"
                throw Failure.usage("--slo takes goals with their units, such as \(example), not \"\(goal)\".")
            }
        }
    }
}
