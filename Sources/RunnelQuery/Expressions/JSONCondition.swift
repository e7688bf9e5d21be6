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

    package func matches(_ root: JSONView) -> Bool {
        term.value(comparesNull: true) { $0.lastValue(in: root) }.isTruthy
    }

    /// As `matches`, but any comparison of a null or missing value is false. In jq, null is less than every number.
    /// A missing member is 0 instead if `isZero` says so, given the names of its object and of itself.
    package func matchesStrictly(_ root: JSONView, isZero: (_ object: String, _ member: String) -> Bool) -> Bool {
        term.value(comparesNull: false) { $0.lastValue(in: root, isZero: isZero) }.isTruthy
    }

    /// Each path as it was written, with the value that `matchesStrictly` sees, as JSON.
    package func operands(in root: JSONView, isZero: (String, String) -> Bool) -> [(path: String, value: String)] {
        term.paths.map { ($0.text, String(excerptOf: $0.path.lastValue(in: root, isZero: isZero).text)) }
    }

    /// The names of members in its paths.
    package var keys: [String] { term.paths.flatMap { $0.path.steps.compactMap(\.name) } }
}

extension JSONCondition.Term {
    fileprivate var paths: [(path: Path, text: String)] {
        switch self {
        case .path(let path, let text): [(path, text)]
        case .alternatives(let terms), .or(let terms), .and(let terms): terms.flatMap(\.paths)
        case .comparison(let term, _): term.paths
        }
    }

    fileprivate func value(comparesNull: Bool, find: (Path) -> JSONView) -> JSONView {
        switch self {
        case .path(let path, _):
            return find(path)
        case .alternatives(let terms):
            var last = JSONView.null
            for term in terms where !last.isTruthy { last = term.value(comparesNull: comparesNull, find: find) }
            return last
        case .or(let terms):
            return JSONView(terms.contains { $0.value(comparesNull: comparesNull, find: find).isTruthy })
        case .and(let terms):
            return JSONView(terms.allSatisfy { $0.value(comparesNull: comparesNull, find: find).isTruthy })
        case .comparison(let term, let comparison):
            let value = term.value(comparesNull: comparesNull, find: find)
            return JSONView((comparesNull || value.kind != .null) && comparison.holds(for: value))
        }
    }
}

extension Path {
    fileprivate func lastValue(in root: JSONView) -> JSONView {
        var found = JSONView.null
        forEachValue(in: root) { found = $0 }
        return found
    }

    fileprivate func lastValue(in root: JSONView, isZero: (String, String) -> Bool) -> JSONView {
        guard let member = steps.last?.name, let owner = steps.dropLast().last?.name, isZero(owner, member),
            case let object = Path(steps: steps.dropLast()).lastValue(in: root), object.kind == .object,
            !object.members.contains(where: { $0.name.string == member })
        else { return lastValue(in: root) }
        return .zero
    }
}

extension Path.Step {
    fileprivate var name: String? { if case .key(let name) = self { String(utf8: name) } else { nil } }
}
