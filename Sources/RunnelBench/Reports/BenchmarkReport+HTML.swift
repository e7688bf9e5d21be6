import RunnelCore
import RunnelStreaming

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

extension BenchmarkReport {
    /// A page with the figures and their plots, which needs no other file and runs no script.
    public func html(title: String) -> String { Page.html(title: title, body: [settingsLine] + htmlParts) }

    var htmlParts: [String] {
        let figures = totals.map { name, value in
            let isBad = name == "silent" || name == "errors" && errors > 0 || name == "lost" && feed.lost > 0
            return "<div\(isBad ? " class=bad" : "")><b>\(Page.escape(value))</b>\(name)</div>"
        }
        let failure = firstError.map { "<p class=bad>The first error: \(Page.escape(Self.reason(for: $0)))</p>" } ?? ""
        let rows = [[""] + Self.marks.map(\.name)] + distributions.map { [$0.label] + Self.marks(of: self[$0]) }
        let tables = [rows] + (byName.isEmpty ? [] : [nameRows])
        let percentiles = Distribution.ofOperations(of: kind).filter { self[$0].count > 0 }.map(percentileChart)
        let overTime = kind == .feed ? [latencyChart, throughputChart] : [throughputChart, latencyChart]
        let charts = overTime.compactMap { $0 } + [errorChart] + percentiles
        return ["<section>\(figures.joined())</section>", failure] + tables.map(Page.table) + charts.map(\.html)
    }

    var settingsLine: String { (settings.chat ?? settings.goals).map { "<p>\(Page.escape($0))</p>" } ?? "" }

    /// Without the server's own words, which may repeat a key. A page is for passing on.
    private static func reason(for error: any Error) -> String {
        (error as? HTTPError)?.reason ?? (error as? StreamError)?.reason ?? (error as? BenchmarkError)?.reason
            ?? "\(error)"
    }

    private var throughputChart: Chart {
        switch kind {
        case .download, .upload: chart("Throughput", unit: "MiB a second") { Double($0.bytes) / 1_048_576 }
        case .sse: chart("Throughput", unit: "Events a second") { Double($0.events) }
        case .feed: chart("Deliveries", of: feed.timeline, unit: "Deliveries a second") { Double($0.completed) }
        default: chart("Throughput", unit: "Completed a second") { Double($0.completed) }
        }
    }

    private var errorChart: Chart { chart("Errors", unit: "Errors a second", color: "#c33") { Double($0.errors) } }

    /// The time that the charts cover: the measured period, and as much of the grace as had an end in it.
    private func chartedTime(of timeline: Timeline) -> Duration {
        max(elapsed, timeline.stepLength * timeline.steps.count - timeline.stepLength / 2)
    }

    private func timeAxis(of timeline: Timeline) -> Chart.Axis {
        let chartedTime = chartedTime(of: timeline)
        let hasGrace = chartedTime > elapsed + timeline.stepLength * 2
        return Chart.Axis(
            title: "Seconds into the run", reach: chartedTime.inSeconds,
            mark: hasGrace ? (elapsed.inSeconds, "the grace begins") : nil)
    }

    /// Steps are joined until most have several operations, or a slow load would look like spikes.
    private func chart(
        _ name: String, of other: Timeline? = nil, unit: String, color: String? = nil, amount: (Work) -> Double
    ) -> Chart {
        let timeline = other ?? timeline
        let chartedTime = chartedTime(of: timeline)
        let stepCount = max(1, Int(min((chartedTime / timeline.stepLength).rounded(.up), Double(Timeline.stepLimit))))
        let pointCount = kind.mayOutlastRun ? 100 : min(max((completed + errors) / 8, 4), 100)
        let width = (stepCount + pointCount - 1) / pointCount
        var starts = Array(stride(from: 0, to: stepCount, by: width))
        // A short last stretch would make the rate seem to jump, so it joins the one before.
        if starts.count > 1 { starts.removeLast() }
        let points = starts.map { first in
            let isLast = first == starts.last
            let start = timeline.stepLength * first
            let end = isLast ? chartedTime : start + timeline.stepLength * width
            let work = timeline.steps.dropFirst(first).prefix(isLast ? .max : width).reduce(into: Work()) {
                $0 += $1.work
            }
            return Chart.Point(
                x: (start + end).inSeconds / 2, y: max(0, amount(work)) / max((end - start).inSeconds, 1e-6))
        }
        return Chart(
            title: "\(name) over time", x: timeAxis(of: timeline), y: Chart.Axis(title: unit),
            series: [Chart.Series(name: name, points: points, color: color)])
    }

    /// The lines break where no operation has ended.
    private var latencyChart: Chart? {
        let timeline = kind == .feed ? feed.timeline : timeline
        let marks = timeline.steps.map(\.marks)
        guard marks.contains(where: { $0 != nil }) else { return nil }
        // The steps between the messages of a feed are no break.
        let pause = kind == .feed ? 2 / max(settings.rate ?? 1, 1e-3) / timeline.stepLength.inSeconds : 1
        let longestPause = Int(max(1, pause.rounded(.up)))
        let series = [("p50", \Timeline.Marks.p50), ("p99", \.p99)].map { name, mark in
            let points = marks.enumerated().compactMap { index, step in
                step.map {
                    Chart.Point(
                        x: (timeline.stepLength * index + timeline.stepLength / 2).inSeconds,
                        y: $0[keyPath: mark].inSeconds * 1000,
                        followsGap: marks[..<index].suffix(longestPause).allSatisfy { $0 == nil })
                }
            }
            return Chart.Series(name: name, points: points)
        }
        let title =
            kind == .feed ? "Lag over time, by when messages were due" : "Latency over time, by when operations ended"
        return Chart(
            title: title, x: timeAxis(of: timeline), y: Chart.Axis(title: "Milliseconds"),
            series: series)
    }

    /// Each further nine takes the same width, so that the tail can be seen.
    private func percentileChart(of distribution: Distribution) -> Chart {
        let histogram = self[distribution]
        let nines = min(max(Int(log10(Double(histogram.count)).rounded(.up)), 1), 5)
        let labels = ["90%", "99%", "99.9%", "99.99%", "99.999%"].prefix(nines)
        let tail: [(value: Double, label: String)] = labels.enumerated().map { (Double($0 + 1), $1) }
        let head: [(value: Double, label: String)] = [(0, "0%"), (log10(2.0), "50%")]
        let points = (0...nines * 30).map { step in
            let x = Double(step) / 30
            return Chart.Point(x: x, y: histogram.percentile(100 - 100 * pow(10, -x)).inSeconds * 1000)
        }
        return Chart(
            title: "\(distribution.heading) by percentile", x: Chart.Axis(title: "Percentile", ticks: head + tail),
            y: Chart.Axis(title: "Milliseconds"), series: [Chart.Series(name: distribution.label, points: points)])
    }
}
