import RunnelCore
import RunnelQuery

/// Two stored reports, and how each figure has changed. It reads those of the release before versions too.
package struct ReportComparison: Sendable {
    /// These describe a run, and measure nothing.
    private static let keysWithoutChange: Set<String> = ["version", "started_at", "settings", "timeline", "histograms"]
    private static let tablePercentiles: Set<String> = ["p50", "p90", "p99", "max"]

    /// A number, or an object of numbers, in either report.
    private struct Figure {
        let key: String
        var old: Double?
        var new: Double?
        var members: [Figure]?

        /// `nil` if a value is missing, or if something has grown from zero.
        var change: Double? {
            guard let old, let new else { return nil }
            return old == new ? 0 : Optional((new - old) / old * 100).flatMap { $0.isFinite ? $0 : nil }
        }

        var node: JSONNode { members.map { .object($0.map { ($0.key, $0.node) }) } ?? JSONNode(change) }
    }

    package let json: String
    /// A sentence for each setting in which the runs differ.
    package let differences: [String]
    private let figures: [Figure]

    package init(old: (data: Data, name: String), new: (data: Data, name: String)) throws {
        self = try StoredReport.read(old.data, name: old.name) { old in
            try StoredReport.read(new.data, name: new.name) { ReportComparison(old.json, $0.json) }
        }
    }

    private init(_ old: JSONView, _ new: JSONView) {
        figures = Self.pairs(old, new).filter { !Self.keysWithoutChange.contains($0.key) }.compactMap { key, old, new in
            guard old.kind == .object || new.kind == .object else { return Self.figure(key, old, new) }
            return Figure(key: key, members: Self.pairs(old, new).compactMap(Self.figure))
        }
        let changes = Figure(key: "", members: figures).node
        json = (["old": JSONNode(old), "new": JSONNode(new), "change_percent": changes] as JSONNode).text
        let hasSettings = old["settings"].kind == .object && new["settings"].kind == .object
        differences = Self.pairs(old["settings"], new["settings"]).filter { hasSettings && Self.differ($0.old, $0.new) }
            .map {
                "The runs differ in \($0.key): \(String(excerptOf: $0.old.rawText)) before, and \(String(excerptOf: $0.new.rawText)) now."
            }
    }

    package var table: String {
        var rows = [["", "old", "new", "change"]]
        for figure in figures {
            let members = figure.members?.filter {
                !figure.key.hasSuffix("_ms") || Self.tablePercentiles.contains($0.key)
            }
            for shown in members ?? [figure] where shown.old != nil || shown.new != nil {
                let name = ControlEscaper.escapeLine(members == nil ? shown.key : "\(figure.key).\(shown.key)")
                let change = shown.change.map { ($0 < 0 ? "-" : "+") + abs($0).rounded(toTenths: true) + "%" }
                rows.append([name, Self.text(of: shown.old), Self.text(of: shown.new), change ?? "-"])
            }
        }
        return rows.inColumns
    }

    private static func text(of value: Double?) -> String {
        guard let value else { return "-" }
        return value > 0 && value < 1 ? "\((value * 1e4).rounded() / 1e4)" : value.asFigure
    }

    private static func differ(_ old: JSONView, _ new: JSONView) -> Bool {
        old.number == nil ? old.rawText != new.rawText : old.number != new.number
    }

    private static func figure(_ key: String, _ old: JSONView, _ new: JSONView) -> Figure? {
        [old, new].allSatisfy { $0.kind == .number || $0.kind == .null }
            ? Figure(key: key, old: old.number, new: new.number) : nil
    }

    /// The members of two objects by name, in the new one's order. One that is missing is null.
    private static func pairs(_ old: JSONView, _ new: JSONView) -> [(key: String, old: JSONView, new: JSONView)] {
        var pairs = new.members.map { (key: $0.name.string ?? "", old: JSONView.null, new: $0.value) }
        let places = Dictionary(pairs.enumerated().map { ($1.key, $0) }) { $1 }
        for (name, value) in old.members {
            let key = name.string ?? ""
            if let place = places[key] { pairs[place].old = value } else { pairs.append((key, value, .null)) }
        }
        return pairs
    }
}
