import RunnelCore

extension Capacity {
    /// A sentence on the latest trial; `nil` before the first.
    public var lastTrialSummary: String? {
        guard let run = runs.last, let outcome = outcomes.last else { return nil }
        let errors = run.errors > 0 ? ", with \(run.errors) error\(run.errors == 1 ? "" : "s")" : ""
        return
            "Trial \(runs.count), \(sweep.name(of: run)): \(outcome.words); \(run.goodShare) of \(run.dueCount) met the goals\(errors)."
    }

    /// A page with the goal, the result and each trial, which needs no other file and runs no script.
    public func html(title: String) -> String {
        let result = "<p><b\(found == nil ? " class=bad" : "")>\(Page.escape(conclusion))</b></p>"
        let settings = runs.first?.settings.chat == nil ? "" : runs.first?.settingsLine ?? ""
        return Page.html(title: title, body: [result, settings, chart.html, Page.table(rows)] + sweep.htmlParts)
    }

    var rows: [[String]] {
        zip(sweep.rows, ["trial"] + outcomes.map(\.words)).map { $0.prefix(1) + [$1] + $0.dropFirst() }
    }

    /// A sentence on why the result is only a lower bound; `nil` if it is none.
    public var lowerBoundSummary: String? {
        guard isLowerBound else { return nil }
        let isLimited = trials.contains(where: \.isClientLimited)
        let reason =
            isLimited
            ? "this client's processor or its limit on connections became the bottleneck" : "the search ended early"
        return "The result is a lower bound, because \(reason)."
    }

    /// The result and the goal, in sentences.
    var conclusion: String {
        let stall = hasStalled ? "The server stopped answering after the last trial, so start from a lower load." : nil
        return [result, lowerBoundSummary, stall].compactMap { $0 }.joined(separator: " ")
    }

    private var result: String {
        let goal = "\(attainmentInWords) of the operations met the goals (\(goals.summary))"
        guard let run = foundRun else { return "There was no load at which \(goal) and no queue built up." }
        let cap = run.settings.connections.map { ", on at most \($0) connection\($0 == 1 ? "" : "s")" } ?? ""
        let load = sweep.name(of: run) + (search.unit == .rate ? " a second" + cap : "")
        return "The highest load at which \(goal) was \(load)."
    }

    /// In full, since 99.95% must not read as 100%.
    private var attainmentInWords: String {
        let percent = (attainment * 1e8).rounded() / 1e6
        return (percent == percent.rounded() ? "\(Int(percent))" : "\(percent)") + "%"
    }

    private var chart: Chart {
        let points = runs.enumerated().map { index, run in
            let share = Double(run.goodCount ?? 0) * 100 / Double(max(1, run.dueCount))
            return (Chart.Point(x: sweep.load(of: run), y: share, label: ""), outcomes[index])
        }
        let reach = points.map(\.0.x).max() ?? 1
        let goal = [0, reach].map { Chart.Point(x: $0, y: attainment * 100) }
        let trials = [("passed", "#3a9a5c", true), ("failed", "#c33", false)].map { name, color, hasPassed in
            let own = points.filter { ($1 == .passed) == hasPassed }.map { point, _ in
                Chart.Point(x: point.x, y: point.y, label: point.label, followsGap: true)
            }
            return Chart.Series(name: name, points: own, color: color)
        }
        let unit = search.unit == .rate ? "Operations a second" : "Connections"
        return Chart(
            title: "The share that met the goals, by load",
            x: Chart.Axis(title: unit, mark: found.map { ($0, "found") }),
            y: Chart.Axis(title: "Percent", reach: 100),
            series: [Chart.Series(name: "goal, \(attainmentInWords)", points: goal, color: "#888")] + trials)
    }
}

extension Capacity.Outcome {
    fileprivate var words: String {
        switch self {
        case .passed: "passed"
        case .missedGoals: "failed"
        case .growingQueue: "queue grew"
        }
    }
}
