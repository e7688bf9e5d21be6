import RunnelSupport

/// An expression that is true or false of a JSON value, such as `.bot == false and (.ns == 0 or .ns == 4)`.
package struct JSONCondition: Sendable {
    /// Operands are in arrays, so that only parentheses make the tree deeper.
    indirect enum Term: Sendable {
        case path(Path, text: String)
        case alternatives([Term])
        case or([Term])
        case and([Term])
        case comparison(Term, Comparison)
    }

    private let term: Term

    package init(_ text: String) throws(ExpressionError) {
        var parser = ExpressionParser(text)
        term = try parser.condition()
    }

    package func matches(_ root: JSONView) -> Bool { term.value(in: root, comparesNull: true).isTruthy }

    /// As `matches`, but any comparison of a null or missing value is false. In jq, null is less than every number.
    package func matchesStrictly(_ root: JSONView) -> Bool { term.value(in: root, comparesNull: false).isTruthy }

    /// Each path as it was written, with its value as JSON.
    package func operands(in root: JSONView) -> [(path: String, value: String)] {
        term.paths.map { ($0.text, String(excerptOf: $0.term.value(in: root, comparesNull: true).text)) }
    }
}

extension JSONCondition.Term {
    fileprivate var paths: [(term: Self, text: String)] {
        switch self {
        case .path(_, let text): [(self, text)]
        case .alternatives(let terms), .or(let terms), .and(let terms): terms.flatMap(\.paths)
        case .comparison(let term, _): term.paths
        }
    }

    fileprivate func value(in root: JSONView, comparesNull: Bool) -> JSONView {
        switch self {
        case .path(let path, _):
            var found = JSONView.null
            path.forEachValue(in: root) { found = $0 }
            return found
        case .alternatives(let terms):
            var last = JSONView.null
            for term in terms where !last.isTruthy { last = term.value(in: root, comparesNull: comparesNull) }
            return last
        case .or(let terms):
            return JSONView(terms.contains { $0.value(in: root, comparesNull: comparesNull).isTruthy })
        case .and(let terms):
            return JSONView(terms.allSatisfy { $0.value(in: root, comparesNull: comparesNull).isTruthy })
        case .comparison(let term, let comparison):
            let value = term.value(in: root, comparesNull: comparesNull)
            return JSONView((comparesNull || value.kind != .null) && comparison.holds(for: value))
        }
    }
}
