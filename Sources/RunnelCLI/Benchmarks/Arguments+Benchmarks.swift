import RunnelBench
import RunnelKit
import RunnelQuery

extension Arguments {
    /// The flags that only some kinds take.
    private static let optionsOfKinds: [(options: [Option], kinds: [Benchmark.Kind])] = [
        ([.model, .prompts, .promptWords, .maxTokens, .slo], [.chat]), ([.bodies, .benchFailIf], [.http, .sse]),
        ([.until, .untilEvent, .untilMatch], [.sse]), ([.benchSend, .replyMatch], [.ws]), ([.requests], [.http]),
        ([.streams, .priorKnowledge], Benchmark.Kind.all.filter { $0 != .ws }),
    ]

    /// Refuses flags that contradict each other, or that would have no effect.
    func checkBenchFlags(for kind: Benchmark.Kind) throws {
        if let value = values(.data).first(where: { $0.utf8.last?.isLetter == true && Quantity.time($0) != nil }) {
            throw Failure.usage(
                "-d would send the text \"\(value)\"; --duration \(value) sets the time, and --data-raw sends such text."
            )
        }
        for (options, kinds) in Self.optionsOfKinds where !kinds.contains(kind) {
            guard let option = options.first(where: has) else { continue }
            let names = kinds.map(\.name)
            let list = [names.dropLast().joined(separator: ", "), names.last ?? ""].filter { !$0.isEmpty }
            throw Failure.usage("\(option.flag) is for runnel bench \(list.joined(separator: " and ")).")
        }
        let conflicts =
            [(.prompts, .promptWords), (.benchSend, .size), (.requests, .bodies), (.requests, .method)]
            + Option.bodyPieces.flatMap { [(Option.bodies, $0), (.requests, $0)] }
        if let (first, second) = conflicts.first(where: { has($0) && has($1) }) {
            throw Failure.usage("\(first.flag) cannot be used with \(second.flag).")
        }
        let files = [Option.operationLog, .html, .requests, .bodies, .prompts].compactMap { option in
            text(option).map { (option, $0) }
        }
        for (output, path) in files where output == .operationLog || output == .html {
            guard let (other, _) = files.first(where: { $0.0 != output && File.isSame($0.1, path) }) else { continue }
            throw Failure.usage("\(output.flag) and \(other.flag) name the same file.")
        }
        if has(.arrivals), !has(.rate) { throw Failure.usage("--arrivals needs --rate.") }
        guard number(.threads) ?? 1 <= 1024 else { throw Failure.usage("--threads takes a number up to 1024.") }
    }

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
        var benchmark = Benchmark(kind, request: try await request(for: url))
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
        benchmark.chat = try await chatOptions()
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

    private func chatOptions() async throws -> ChatOptions {
        var options = ChatOptions()
        options.model = text(.model)
        options.promptWords = number(.promptWords) ?? options.promptWords
        options.maxTokens = number(.maxTokens) ?? options.maxTokens
        for goal in values(.slo).flatMap({ $0.pieces(between: ",") }) {
            let (name, value) = goal.cut(at: "=")
            // Other tools take a bare number for milliseconds, and Runnel's other flags for seconds.
            let time = value.flatMap { $0.trimmed.utf8.last?.isLetter == true ? Quantity.time($0.trimmed) : nil }
            switch (name.trimmed.lowercased(), time) {
            case ("ttft", let time?): options.firstTokenGoal = time
            case ("tpot", let time?): options.perTokenGoal = time
            case ("latency", let time?): options.latencyGoal = time
            default:
                throw Failure.usage(
                    "--slo takes goals with their units, such as ttft=500ms,tpot=50ms,latency=10s, not \"\(goal)\".")
            }
        }
        if let path = text(.prompts) {
            let file = try await Self.open("@" + path)
            try options.readPrompts(from: await file.text(), name: file.path)
        }
        return options
    }
}
