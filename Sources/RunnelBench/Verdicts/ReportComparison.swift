import RunnelCore
import RunnelQuery

/// Two stored reports, and how each figure has changed. It reads those of every release.
///
/// ```swift
/// let comparison = try ReportComparison(old: Data(contentsOf: baseline), new: Data(report.json.utf8))
/// try comparison.check([Requirement(".change_percent.latency_ms.p99 < 10")])
/// ```
public struct ReportComparison: Sendable, CustomStringConvertible {
    /// One JSON object, with the reports as `old` and `new`, and with `change_percent` in their shape.
    public let json: String
    /// A sentence for each thing that makes the runs hard to compare, such as a setting in which they differ.
    public let notes: [String]

    private let changes: FigureChange
    private let errorRates: (old: Double, new: Double)
    private let lossRates: (old: Double, new: Double)

    /// Compares the JSON of two reports.
    ///
    /// - Throws: `FileError`, which calls them by their names, if one is no report or is of a later version.
    public init(old: Data, new: Data, oldName: String = "the old report", newName: String = "the new report") throws {
        let files = (old: try ReportFile(old, name: oldName), new: try ReportFile(new, name: newName))
        self = files.old.withJSON { old in files.new.withJSON { ReportComparison(old, $0) } }
    }

    private init(_ old: JSONView, _ new: JSONView) {
        changes = FigureChange(report: old, new)
        json = (["old": JSONNode(old), "new": JSONNode(new), "change_percent": changes.node] as JSONNode).text
        errorRates = (Self.errorRate(of: old), Self.errorRate(of: new))
        lossRates = (Self.lossRate(of: old), Self.lossRate(of: new))
        let limited = [("old", old), ("new", new)].filter { $1["client_limited"].kind == .true }.map { name, _ in
            "In the \(name) run, Runnel's own threads may have been the bottleneck."
        }
        notes = Self.differences(old["settings"], new["settings"]) + limited
    }

    /// The figures as a table.
    public var description: String { ([["", "old", "new", "change"]] + changes.rows).inColumns }

    /// Throws ``BenchmarkError`` unless ``json`` meets `requirements`. If there are any, a higher error rate fails too,
    /// unless one of them mentions `errors`, `error_rate` or `errors_by_cause`. So does a feed's higher share of losses,
    /// unless one mentions `lost`.
    public func check(_ requirements: [Requirement]) throws {
        var failures = requirements.failures(in: json)
        if errorRates.new > errorRates.old, !requirements.isEmpty, !requirements.excuseErrors {
            let (old, new) = (FigureChange.text(of: errorRates.old), FigureChange.text(of: errorRates.new))
            failures.append(BenchmarkError.unexcused("the error rate has grown from \(old) to \(new)"))
        }
        if lossRates.new > lossRates.old, !requirements.isEmpty, !requirements.excuseLosses {
            let (old, new) = (FigureChange.text(of: lossRates.old), FigureChange.text(of: lossRates.new))
            failures.append("the share of losses has grown from \(old) to \(new), and no condition mentions lost")
        }
        try BenchmarkError.requireNone(of: failures)
    }

    private static func lossRate(of report: JSONView) -> Double {
        let lost = report["lost"].number ?? 0
        return lost > 0 ? lost / (lost + (report["delivered"].number ?? 0)) : 0
    }

    private static func errorRate(of report: JSONView) -> Double {
        if let rate = report["error_rate"].number { return rate }
        // The first release did not write it.
        let errors = report["errors"].number ?? 0
        return errors > 0 ? errors / (errors + (report["completed"].number ?? 0)) : 0
    }

    /// A setting that an earlier version did not write is not known to differ.
    private static func differences(_ old: JSONView, _ new: JSONView) -> [String] {
        FigureChange.pairs(old, new).compactMap { key, old, new in
            guard let old, let new, old.number == nil ? old.rawText != new.rawText : old.number != new.number else {
                return nil
            }
            let (before, now) = (String(excerptOf: old.rawText), String(excerptOf: new.rawText))
            return "The runs differ in \(String(excerptOf: key.utf8)): \(before) before, and \(now) now."
        }
    }
}
