import RunnelBench
import RunnelKit
import RunnelTesting

extension Command {
    static let bench: Command = Command(
        name: "bench", operands: "http|sse|chat|download|upload|ws|feed|merge|compare [URL or FILE...]",
        summary: "Load-test your server: throughput, latency, time to first event or token",
        details: [
            "The first word says what to measure. chat takes the full URL of a language model's endpoint. feed "
                + "connects -c subscribers to the URL, and checks that each gets every message that it publishes.",
            "chat speaks the formats of OpenAI, Anthropic and Ollama. Without a URL, runnel measures a test server of "
                + "its own.",
            "compare OLD NEW shows the change between two reports saved with --format json. merge FILE... joins "
                + "such reports from several machines.",
        ],
        examples: [
            "runnel bench http localhost:8080/items --rate 2000 --duration 30 --require '.latency_ms.p99 < 50'",
            "runnel bench chat localhost:8000/v1/chat/completions --model M --find rate --slo ttft=500ms",
            "runnel bench feed localhost:2586/tides/sse -c 5000 --ramp 10s --publish localhost:2586/tides",
        ],
        main: [
            .benchConnections, .rate, .benchDuration, .slo, .find, .model, .inputTokens, .outputTokens, .publish, .html,
            .reportFormat,
        ],
        groups: [
            OptionGroup(
                title: "Load",
                options: [
                    .benchConnections, .streams, .rate, .arrivals, .benchDuration, .benchCount, .warmup, .grace,
                    .startAt, .threads, .seed,
                ]),
            OptionGroup(title: "Goals, for http, chat and ws", options: [.slo, .find, .attain]),
            OptionGroup(title: "For chat", options: Option.ofChat),
            OptionGroup(title: "For feed", options: Option.ofFeed),
            OptionGroup(
                title: "For http and sse",
                options: [.requests, .bodies, .until, .untilEvent, .untilMatch, .benchFailIf]),
            OptionGroup(title: "For ws and upload", options: [.size, .benchSend, .replyMatch]),
            OptionGroup(title: "Report", options: [.reportFormat, .html, .operationLog, .require]),
        ]
            + OptionGroup.connecting.removing(
                .retry, .retryDelay, .retryMaxTime, .retryAll, .retryAllErrors, .dumpHeader
            ).freeing("c"),
        run: { context in
            switch context.arguments.operands.first {
            case "merge": try await StoredReportCommands(context: context).merge()
            case "compare": try await StoredReportCommands(context: context).compare()
            default: try await BenchCommand(context: context).run()
            }
        })
}

private struct BenchCommand {
    let context: Context

    private var arguments: Arguments { context.arguments }
    private var console: Console { context.console }

    func run() async throws {
        guard let kind = Benchmark.Kind.all.first(where: { $0.name == arguments.operands.first }),
            arguments.operands.count <= 2
        else {
            throw Failure.usage(
                "runnel bench takes http, sse, chat, download, upload, ws or feed, and then a URL; or merge or compare, and then files."
            )
        }
        try arguments.checkBenchFlags(for: kind)
        let steps = try arguments.sweepSteps()
        let own = arguments.operands.count == 1 ? try OwnServer(for: kind) : nil
        defer { own?.server.stop() }
        let benchmark = try await arguments.benchmark(kind, url: own?.url ?? arguments.operands[1])
        if let late = benchmark.startTime.map({ -$0.timeIntervalSinceNow }), late > 1 {
            console.note(
                "The time of --start-at passed \(Duration(clampingSeconds: late).asText) ago, so the run starts now.")
        }
        let adjust = { (engine: inout CurlTransport.Configuration) in
            // The command's own server is reached without a proxy.
            if own != nil { engine.route = .direct }
            // Each worker keeps its connection.
            engine.idleConnectionLimit = .max
            engine.eventLoopCount = threadCount
        }
        try await context.connect(for: benchmark.request, adjustingEngine: adjust) { client in
            try await measure(benchmark, over: steps, on: client)
        }
    }

    private func measure(_ given: Benchmark, over steps: Sweep.Steps?, on client: Client) async throws {
        let output = try ReportOutput(context: context)
        let log = try arguments.text(.operationLog).map { try OperationLog(path: $0 == "-" ? "/dev/stdout" : $0) }
        var benchmark = given
        if let log { benchmark.onOperation = { log.write($0) } }
        let title = "runnel bench \(benchmark.kind.name) \(benchmark.request.target)"
        if let unit = arguments.text(.find).flatMap(LoadSearch.Unit.init) {
            return try await search(benchmark, in: unit, on: client, title: title, output: output, log: log)
        }
        guard let steps else {
            let report = try await benchmark.run(on: client, progress: showProgress())
            try await output.write(table: report.description, json: report.json, html: report.html(title: title))
            return try conclude([(report, nil)], log: log) { try report.check(output.requirements) }
        }
        let sweep = try await benchmark.sweep(over: steps, on: client, progress: showProgress())
        try await output.write(table: sweep.description, json: sweep.json, html: sweep.html(title: title))
        if let summary = sweep.goalSummary { console.note(summary) }
        try conclude(sweep.runs.map { ($0, sweep.name(of: $0)) }, log: log) { try sweep.check(output.requirements) }
    }

    private func search(
        _ benchmark: Benchmark, in unit: LoadSearch.Unit, on client: Client, title: String, output: ReportOutput,
        log: OperationLog?
    ) async throws {
        let capacity = try await benchmark.findCapacity(
            in: unit, attaining: try arguments.attainment(), on: client, progress: showProgress(),
            onTrial: { if !console.isSilent, let summary = $0.lastTrialSummary { console.line(summary) } })
        try await output.write(table: capacity.description, json: capacity.json, html: capacity.html(title: title))
        // The table has it already.
        if arguments.text(.reportFormat) == "json", let summary = capacity.lowerBoundSummary { console.note(summary) }
        if let run = capacity.foundRun, unit == .rate, case let time = run.latency.percentile(50),
            time * 5 > run.elapsed
        {
            console.note(
                "An operation takes \(time.asText), and a trial only \(run.elapsed.asText). A longer --duration gives a queue time to show."
            )
        }
        // The errors of the higher loads are what the search was looking for.
        let shown = capacity.foundRun ?? capacity.runs.last
        try conclude(shown.map { [($0, nil)] } ?? [], log: log) { try capacity.check(output.requirements) }
    }

    /// One for each core, but no more than there are connections.
    private var threadCount: Int {
        let isPaced = [Option.rate, .replay, .find].contains(where: arguments.has)
        let given = arguments.text(.find) == "connections" ? nil : arguments.connectionCounts.max()
        let connections = given ?? (isPaced ? .max : 1)
        return min(arguments.number(.threads) ?? ProcessInfo.processInfo.activeProcessorCount, connections)
    }

    /// Notes what is easily missed in the figures, and throws what decides the exit code.
    private func conclude(
        _ runs: [(report: BenchmarkReport, name: String?)], log: OperationLog?, verdict: () throws -> Void
    ) throws {
        for (report, name) in runs {
            for note in notes(on: report) { console.note(name.map { "With \($0): \(note)" } ?? note) }
        }
        try log?.finish()
        if Task.isCancelled { console.note("Stopped. The last results are from an incomplete run.") }
        try Task.checkCancellation()
        let firstError = runs.lazy.compactMap(\.report.firstError).first.flatMap { Failure($0).sentence }
        do {
            try verdict()
        } catch let error as BenchmarkError where [.unmetRequirement, .noCapacity, .lostMessages].contains(error.kind) {
            if let firstError { console.note("The first error: \(firstError)") }
            throw error
        }
        if let firstError { console.note("The first error: \(firstError)") }
    }

    private func notes(on report: BenchmarkReport) -> [String] {
        var notes: [String] = []
        if report.isClientLimited {
            let who = arguments.operands.count == 1 ? "This client and its own server" : "This client"
            notes.append("\(who) kept a core busy, so the client's CPU may have been the bottleneck.")
        }
        if report.notStarted > max(1, report.completed / 100) {
            notes.append("The rate was not reached: \(report.notStarted) operations found no connection free.")
        }
        if report.chat.countsChunks {
            notes.append("The server gave no usage figures, so each chunk is counted as one token.")
        }
        if let count = report.chat.shortAnswers, count > 0 {
            notes.append("The server ended \(count) answers before their length; it may not know ignore_eos.")
        }
        if report.unmatchedReplies > 0, !arguments.has(.benchSend) {
            notes.append(
                "Of the server's messages, \(report.unmatchedReplies) were no echo and were skipped; --reply-match picks another reply."
            )
        }
        return notes
    }

    /// A line that is redrawn on a terminal, and one every five seconds in a log.
    private func showProgress() -> @Sendable (BenchmarkReport) -> Void {
        let stopwatch = Stopwatch()
        let logged = Locked(Duration.zero)
        let isHidden = console.isSilent || arguments.has(.noProgressMeter)
        return { [console] report in
            guard !isHidden else { return }
            if console.isTerminal { return console.show(bars: [String(report.summary.prefix(console.width - 1))]) }
            guard stopwatch.elapsed - logged.current >= .seconds(5) else { return }
            logged.replace(with: stopwatch.elapsed)
            console.line(report.summary)
        }
    }
}
