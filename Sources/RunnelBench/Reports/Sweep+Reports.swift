import RunnelCore

extension Sweep {
    /// Names the first load at which a request missed the latency goals. It is `nil` if there are no goals.
    public var goalSummary: String? {
        let judged = runs.filter { $0.goodCount != nil && !$0.isEmpty }
        guard !judged.isEmpty else { return nil }
        guard let missed = judged.first(where: { $0.goodCount != $0.dueCount }) else {
            return "Every request met the goals, at every load."
        }
        return
            "The goals were first missed with \(name(of: missed)), where \(missed.goodShare) of the requests met them."
    }

    /// A page with the table, with plots of latency against throughput, and with each run's own figures.
    public func html(title: String) -> String {
        Page.html(title: title, body: [runs.first?.settingsLine ?? "", Page.table(rows)] + htmlParts)
    }

    /// What messages call a run, such as "16 connections" or "a rate of 20".
    public func name(of run: BenchmarkReport) -> String {
        let noun = (kind == .feed ? "subscriber" : "connection") + (run.settings.connections == 1 ? "" : "s")
        return isOverRates ? "a rate of \(label(of: run))" : "\(label(of: run)) \(noun)"
    }

    var htmlParts: [String] {
        let details = runs.map {
            "<details><summary>The run with \(name(of: $0))</summary>\($0.htmlParts.joined())</details>"
        }
        return shownDistributions.map { chart(of: $0).html } + details
    }

    func load(of run: BenchmarkReport) -> Double {
        (isOverRates ? run.settings.rate : run.settings.connections.map(Double.init)) ?? 0
    }

    private func label(of run: BenchmarkReport) -> String { load(of: run).asFigure }

    /// A line must not run back and forth.
    private var runsByLoad: [BenchmarkReport] { runs.sorted { load(of: $0) < load(of: $1) } }

    private var shownDistributions: [Distribution] { Distribution.ofOperations(of: kind).filter { $0.label != "gap" } }

    private var throughput: (unit: String, column: String, of: (BenchmarkReport) -> Double) {
        switch kind {
        case .chat: ("Output tokens a second", "tokens/s", { $0.outputTokensPerSecond })
        case .sse: ("Events a second", "events/s", { $0.eventsPerSecond })
        case .download, .upload: ("MiB a second", "MiB/s", { $0.bytesPerSecond / 1_048_576 })
        case .feed:
            (
                "Deliveries a second", "deliveries/s",
                { $0.perSecond * Double($0.feed.delivered) / Double(max(1, $0.completed)) }
            )
        default: ("Completed a second", "per s", { $0.perSecond })
        }
    }

    var rows: [[String]] {
        var columns: [(heading: String, cell: (BenchmarkReport) -> String)] = [
            (isOverRates ? "rate" : kind == .feed ? "subscribers" : "connections", label),
            (kind == .feed ? "published" : "completed", { "\($0.completed)" }),
            ("errors", { "\($0.errors)" }),
            ("per s", { $0.perSecond.asFigure }),
        ]
        if runs.contains(where: { $0.silentStreams > 0 }) { columns.append(("silent", { "\($0.silentStreams)" })) }
        if kind == .feed { columns.append(("lost", { "\($0.feed.lost)" })) }
        if throughput.column != "per s" { columns.append((throughput.column, { throughput.of($0).asFigure })) }
        if runs.first?.goodputPerSecond != nil {
            columns += [("good/s", { $0.goodputPerSecond?.asFigure ?? "-" }), ("good", { $0.goodShare })]
        }
        for distribution in shownDistributions {
            for (heading, percent) in [("\(distribution.label) p50", 50.0), ("p99", 99)] {
                columns.append(
                    (
                        heading,
                        { $0[distribution].count > 0 ? $0[distribution].percentile(percent).asMilliseconds : "-" }
                    ))
            }
        }
        return [columns.map(\.heading)] + runs.map { run in columns.map { $0.cell(run) } }
    }

    private func chart(of distribution: Distribution) -> Chart {
        let series = [50, 99].map { percent in
            let points = runsByLoad.filter { $0[distribution].count > 0 }.map { run in
                Chart.Point(
                    x: throughput.of(run), y: run[distribution].percentile(Double(percent)).inSeconds * 1000,
                    label: percent == 99 ? label(of: run) : "")
            }
            return Chart.Series(name: "p\(percent)", points: points)
        }
        return Chart(
            title: "\(distribution.heading) against throughput",
            x: Chart.Axis(
                title: "\(throughput.unit); each point is marked with its \(isOverRates ? "rate" : "connections")"),
            y: Chart.Axis(title: "Milliseconds"), series: series)
    }
}
