import RunnelCore

extension Sweep {
    /// Names the first load at which a request missed the latency goals. It is `nil` if there are no goals.
    public var goalSummary: String? {
        let judged = runs.filter { $0.chat.goodCount != nil && !$0.isEmpty }
        guard !judged.isEmpty else { return nil }
        guard let missed = judged.first(where: { $0.chat.goodCount != $0.dueCount }) else {
            return "Every request met the goals, at every load."
        }
        return
            "The goals were first missed with \(name(of: missed)), where \(missed.goodShare) of the requests met them."
    }

    /// A page with the table, with plots of latency against throughput, and with each run's own figures.
    public func html(title: String) -> String {
        let details = runs.map {
            "<details><summary>The run with \(name(of: $0))</summary>\($0.htmlParts.joined())</details>"
        }
        return Page.html(
            title: title,
            body: [runs.first?.settingsLine ?? "", Page.table(rows)] + shownDistributions.map { chart(of: $0).html }
                + details)
    }

    /// What messages call a run, such as "16 connections" or "a rate of 20".
    public func name(of run: BenchmarkReport) -> String {
        isOverRates
            ? "a rate of \(load(of: run))" : "\(load(of: run)) connection\(run.settings.connections == 1 ? "" : "s")"
    }

    private func load(of run: BenchmarkReport) -> String {
        (isOverRates ? run.settings.rate?.asFigure : run.settings.connections.map(String.init)) ?? ""
    }

    private var shownDistributions: [Distribution] { Distribution.ofOperations(of: kind).filter { $0.label != "gap" } }

    private var throughput: (unit: String, column: String, of: (BenchmarkReport) -> Double) {
        switch kind {
        case .chat: ("Output tokens a second", "tokens/s", { $0.outputTokensPerSecond })
        case .sse: ("Events a second", "events/s", { $0.eventsPerSecond })
        case .download, .upload: ("MiB a second", "MiB/s", { $0.bytesPerSecond / 1_048_576 })
        default: ("Completed a second", "per s", { $0.perSecond })
        }
    }

    var rows: [[String]] {
        var columns: [(heading: String, cell: (BenchmarkReport) -> String)] = [
            (isOverRates ? "rate" : "connections", load), ("completed", { "\($0.completed)" }),
            ("errors", { "\($0.errors)" }),
            ("per s", { $0.perSecond.asFigure }),
        ]
        if runs.contains(where: { $0.silentStreams > 0 }) { columns.append(("silent", { "\($0.silentStreams)" })) }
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
            let points = runs.filter { $0[distribution].count > 0 }.map { run in
                Chart.Point(
                    x: throughput.of(run), y: run[distribution].percentile(Double(percent)).inSeconds * 1000,
                    label: percent == 99 ? load(of: run) : "")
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
