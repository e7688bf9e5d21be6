import RunnelCore
import RunnelQuery

/// A number in two reports, or an object of such numbers.
struct FigureChange: Sendable {
    /// These describe a run, and measure nothing.
    private static let keysWithoutChange: Set<String> = [
        "version", "started_at", "settings", "timeline", "delivery_timeline", "histograms", "histogram",
    ]
    private static let tablePercentiles: Set<String> = ["p50", "p90", "p99", "max"]
    /// As deep as the percentiles of a name in a mix.
    private static let depthLimit: Int = 4

    private let key: String
    private var old: Double?
    private var new: Double?
    private var members: [FigureChange]?

    init(report old: JSONView, _ new: JSONView) { self.init(object: "", old, new, depth: 1) }

    private init(object key: String, _ old: JSONView, _ new: JSONView, depth: Int) {
        self.key = key
        // A cause that did not occur is 0, if the report counts causes at all.
        func fallback(in object: JSONView) -> Double? { key == "errors_by_cause" && object.kind == .object ? 0 : nil }
        let fallbacks = (old: fallback(in: old), new: fallback(in: new))
        members = Self.pairs(old, new).compactMap { name, old, new in
            let (old, new) = (old ?? .null, new ?? .null)
            guard key == "by_name" || !Self.keysWithoutChange.contains(name) else { return nil }
            if old.kind == .object || new.kind == .object {
                return depth < Self.depthLimit ? FigureChange(object: name, old, new, depth: depth + 1) : nil
            }
            guard [old, new].allSatisfy({ $0.kind == .number || $0.kind == .null }) else { return nil }
            return FigureChange(key: name, old: old.number ?? fallbacks.old, new: new.number ?? fallbacks.new)
        }
    }

    private init(key: String, old: Double?, new: Double?) {
        self.key = key
        self.old = old
        self.new = new
    }

    /// In percent; `nil` if a value is missing, or if something has grown from zero.
    private var change: Double? {
        guard let old, let new else { return nil }
        return old == new ? 0 : Optional((new - old) / old * 100).flatMap { $0.isFinite ? $0 : nil }
    }

    var node: JSONNode { members.map { .object($0.map { ($0.key, $0.node) }) } ?? JSONNode(change) }

    /// For each number: its path, its old and new value, and its change.
    var rows: [[String]] {
        guard let members else {
            let percent = change.map { ($0 < 0 ? "-" : "+") + abs($0).rounded(toTenths: true) + "%" }
            let row = [ControlEscaper.escapeLine(key), Self.text(of: old), Self.text(of: new), percent ?? "-"]
            return old == nil && new == nil ? [] : [row]
        }
        let prefix = key.isEmpty ? "" : ControlEscaper.escapeLine(key) + "."
        let shown = members.filter {
            !key.hasSuffix("_ms") || $0.members != nil || Self.tablePercentiles.contains($0.key)
        }
        // The worst case is read last.
        let ordered = shown.filter { $0.key != "max" } + shown.filter { $0.key == "max" }
        return ordered.flatMap(\.rows).map { [prefix + $0[0]] + $0.dropFirst() }
    }

    static func text(of value: Double?) -> String {
        guard let value else { return "-" }
        return value > 0 && value < 1 ? "\((value * 1e4).rounded() / 1e4)" : value.asFigure
    }

    /// The members of two objects by name, in the new one's order.
    static func pairs(_ old: JSONView, _ new: JSONView) -> [(key: String, old: JSONView?, new: JSONView?)] {
        var pairs: [(key: String, old: JSONView?, new: JSONView?)] = new.members.map {
            ($0.name.string ?? "", nil, $0.value)
        }
        let places = Dictionary(pairs.enumerated().map { ($1.key, $0) }) { $1 }
        for (name, value) in old.members {
            let key = name.string ?? ""
            if let place = places[key] { pairs[place].old = value } else { pairs.append((key, value, nil)) }
        }
        return pairs
    }
}
