import RunnelBench
import RunnelKit
import RunnelTesting

extension Command {
    static let bench: Command = Command(
        name: "bench", operands: "http|sse|download|upload|ws [URL]",
        summary: "Measure a server of yours: rates, latency, time to the first event",
        examples: [
            "runnel bench http http://localhost:8080/items -c 16 --rate 2000 --duration 30",
            "runnel bench sse http://localhost:8080/chat --json @prompt.json -c 8 --count 100 --html report.html",
            "runnel bench ws",
        ],
        groups: [
            OptionGroup(title: "The load", options: [.benchConnections, .benchDuration, .benchCount, .rate, .size]),
            OptionGroup(title: "The report", options: [.reportFormat, .html]),
        ] + OptionGroup.connecting.filter { !$0.options.contains(.retry) },
        run: { try await BenchCommand(context: $0).run() })
}

private struct BenchCommand {
    /// From this many cores on, the client's one I/O thread may be what limits the figures.
    private static let busyLoad: Double = 0.85

    let context: Context

    private var arguments: Arguments { context.arguments }

    func run() async throws {
        guard let kind = Benchmark.Kind.all.first(where: { $0.name == arguments.operands.first }),
            arguments.operands.count <= 2
        else {
            throw Failure.usage("runnel bench takes http, sse, download, upload or ws, and then a URL.")
        }
        let server: LoopbackServer? = arguments.operands.count == 1 ? try Self.ownServer(for: kind) : nil
        defer { server?.stop() }
        let url: String = server?.url("/") ?? Target(Arguments.absolute(arguments.operands[1])).overHTTP.text
        let benchmark: Benchmark = try await benchmark(kind, url: url)
        try await context.connect(for: benchmark.request, isLocal: server != nil) { client in
            // Opened first, so that a long run is not lost to a bad path.
            let page: File? = try arguments.text(.html).map { try File($0, .replace) }
            let report: BenchmarkReport = try await benchmark.run(on: client, progress: showProgress())
            context.console.show(bars: [])
            try page?.write(Data(report.html(title: "runnel bench \(kind.name) \(benchmark.request.target)").utf8))
            try Output().write(
                Array(((arguments.text(.reportFormat) == "json" ? report.json : report.table) + "\n").utf8))
            noteCaveats(of: report, hasOwnServer: server != nil)
            try Task.checkCancellation()
            if let error = report.firstError { throw error }
        }
    }

    private func benchmark(_ kind: Benchmark.Kind, url: String) async throws -> Benchmark {
        var benchmark: Benchmark = Benchmark(kind, request: try await arguments.request(for: url))
        benchmark.connections = arguments.number(.benchConnections) ?? 1
        (benchmark.duration, benchmark.count, benchmark.size) = (
            arguments.limit(.benchDuration), arguments.number(.benchCount), arguments.size(.size)
        )
        benchmark.rate = try arguments.text(.rate).map { text in
            guard let rate = Double(text), rate > 0, rate.isFinite else {
                throw Failure.usage("--rate takes a number above 0, not \"\(text)\".")
            }
            return rate
        }
        return benchmark
    }

    /// A line that is redrawn on a terminal, and one every five seconds in a log.
    private func showProgress() -> @Sendable (BenchmarkReport) -> Void {
        let logged: Locked<Duration> = Locked(.zero)
        return { [console = context.console] report in
            guard !console.isSilent else { return }
            if console.isTerminal { return console.show(bars: [String(report.summary.prefix(console.width - 1))]) }
            guard report.elapsed - logged.current >= .seconds(5) else { return }
            logged.replace(with: report.elapsed)
            console.line(report.summary)
        }
    }

    private func noteCaveats(of report: BenchmarkReport, hasOwnServer: Bool) {
        if report.processorLoad >= Self.busyLoad, report.elapsed > .milliseconds(500) {
            let who: String = hasOwnServer ? "This client and its own server" : "This client"
            context.console.note(
                "\(who) kept \(report.processorLoad.asFigure) cores busy, so the client's CPU may have been the bottleneck."
            )
        }
        if report.completed == 0, report.errors == 0, report.bytes == 0 {
            context.console.note("Nothing came from the server, so the figures say nothing of its speed.")
        } else if report.kind != .sse, report.longestUnfinished > max(report.latency.max, .seconds(1)) {
            context.console.note(
                "An operation had been open for \(report.longestUnfinished.asText) at the end; it is in no latency.")
        }
    }

    private static func ownServer(for kind: Benchmark.Kind) throws -> LoopbackServer {
        let events: Data = Data(String(repeating: "data: \(String(repeating: "x", count: 112))\n\n", count: 100).utf8)
        let file: Data = Data(count: kind == .download ? 16 << 20 : 0)
        return try LoopbackServer(recordedBodyLimit: 0, recordedRequestLimit: 0) { request in
            switch kind {
            case .sse:
                .chunks(repeatElement(events, count: 100), headers: [.contentType: MediaType.eventStream.description])
            case .download: .data(file)
            case .ws: .webSocket(for: request) { try $0.echo() }
            default: .text("ok")
            }
        }
    }
}
