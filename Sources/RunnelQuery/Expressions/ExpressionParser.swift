import RunnelSupport

/// Reads a subset of jq by recursive descent, with jq's precedence.
///
/// ```text
/// selection   = paths | "[" paths ("," paths)* "]" ("|" "@tsv")?
/// paths       = path ("//" path)*
/// condition   = disjunction ("//" disjunction)*
/// disjunction = conjunction ("or" conjunction)*
/// conjunction = comparison ("and" comparison)*
/// comparison  = operand (operator scalar)? | scalar operator operand
/// operand     = path | "(" condition ")"
/// ```
///
/// Paths go beyond jq in two ways: a name may hold `-`, `$`, `@` and any other script's letters, and a path may start with
/// an index, as `[0]` does.
struct ExpressionParser {
    private typealias Term = JSONCondition.Term

    /// The limit for nested parentheses and for `[]` in one path, each of which takes stack.
    private static let depthLimit: Int = 64

    private let text: [UInt8]
    private var offset: Int = 0
    private var depth: Int = 0

    init(_ text: String) { self.text = Array(text.utf8) }

    // MARK: Whole expressions

    mutating func selection() throws(ExpressionError) -> JSONSelection.Form {
        guard takeStartOfRow() else {
            let values = try paths(allowingEach: true)
            try expectEnd("\"//\"")
            return .values(values)
        }
        var columns: [Alternatives] = []
        repeat { columns.append(try paths(allowingEach: true)) } while take(",")
        try expect("]")
        guard take("|") else {
            try expectEnd("\"| @tsv\"")
            return .jsonRow(columns)
        }
        try expect("@tsv")
        try expectEnd()
        return .tabSeparatedRow(columns)
    }

    mutating func field() throws(ExpressionError) -> Alternatives {
        let alternatives = try paths(allowingEach: false)
        try expectEnd("\"//\"")
        return alternatives
    }

    mutating func condition() throws(ExpressionError) -> JSONCondition.Term {
        let term = try alternatives()
        try expectEnd("a comparison, \"and\", \"or\"")
        return term
    }

    // MARK: Conditions

    private mutating func alternatives() throws(ExpressionError) -> Term {
        var terms: [Term] = []
        repeat { terms.append(try disjunction()) } while take("//")
        return terms.count == 1 ? terms[0] : .alternatives(terms)
    }

    private mutating func disjunction() throws(ExpressionError) -> Term {
        var terms: [Term] = []
        repeat { terms.append(try conjunction()) } while takeKeyword("or")
        return terms.count == 1 ? terms[0] : .or(terms)
    }

    private mutating func conjunction() throws(ExpressionError) -> Term {
        var terms: [Term] = []
        repeat { terms.append(try comparison()) } while takeKeyword("and")
        return terms.count == 1 ? terms[0] : .and(terms)
    }

    private mutating func comparison() throws(ExpressionError) -> Term {
        if let scalar = takeScalar() {
            guard let relation = takeOperator() else { throw expected("a comparison such as \"==\"") }
            return .comparison(try operand(), Comparison(relation: relation.mirrored, scalar: scalar))
        }
        let left = try operand()
        guard let relation = takeOperator() else { return left }
        guard let scalar = takeScalar() else {
            throw expected("a string in double quotes, a number, true, false or null")
        }
        return .comparison(left, Comparison(relation: relation, scalar: scalar))
    }

    private mutating func operand() throws(ExpressionError) -> Term {
        guard take("(") else {
            let start = offset
            let path = try path(allowingEach: false)
            return .path(path, text: String(utf8: text[start..<offset].trimmed))
        }
        depth += 1
        defer { depth -= 1 }
        guard depth <= Self.depthLimit else {
            throw error("parentheses are nested more than \(Self.depthLimit) deep", at: offset - 1)
        }
        let term = try alternatives()
        try expect(")")
        return term
    }

    // MARK: Paths

    private mutating func paths(allowingEach: Bool) throws(ExpressionError) -> Alternatives {
        var paths: [Path] = []
        repeat { paths.append(try path(allowingEach: allowingEach)) } while take("//")
        return Alternatives(paths: paths)
    }

    private mutating func path(allowingEach: Bool) throws(ExpressionError) -> Path {
        skipWhitespace()
        guard next?.isOne(of: ".[") == true else { throw expected("a path such as .name") }
        var path = Path()
        var eachCount = 0
        while next?.isOne(of: ".[") == true {
            let start = offset
            guard let step = try step() else {
                if path.steps.isEmpty, next != UInt8(ascii: ".") { return path }
                throw expected("a name")
            }
            if case .each = step {
                eachCount += 1
                guard allowingEach else { throw error("[] gives many values where one is needed", at: start) }
                // Alone, that is jq's empty array.
                guard !path.steps.isEmpty || text[start] == UInt8(ascii: ".") else {
                    throw error("a path such as .name is expected", at: start)
                }
                guard eachCount <= Self.depthLimit else {
                    throw error("a path has [] more than \(Self.depthLimit) times", at: start)
                }
            }
            path.steps.append(step)
        }
        return path
    }

    /// Returns `nil` for a dot that nothing follows.
    private mutating func step() throws(ExpressionError) -> Path.Step? {
        if next == UInt8(ascii: ".") { offset += 1 }
        if next == UInt8(ascii: "[") { return try bracketedStep() }
        if next == UInt8(ascii: "\"") { return try quotedKey() }
        let name = takeRun { $0.isLetter || $0.isDigit || $0 >= 0x80 || $0.isOne(of: "_-$@") }
        return name.isEmpty ? nil : .key(Array(name))
    }

    private mutating func bracketedStep() throws(ExpressionError) -> Path.Step {
        offset += 1
        if take("]") { return .each }
        let start = offset
        let step: Path.Step
        if next == UInt8(ascii: "\"") {
            step = try quotedKey()
        } else if let index = Int(String(utf8: takeRun { $0.isDigit || $0 == UInt8(ascii: "-") })) {
            step = .index(index)
        } else {
            throw error("an index or a name in double quotes is expected", at: start)
        }
        try expect("]")
        return step
    }

    private mutating func quotedKey() throws(ExpressionError) -> Path.Step {
        guard case .string(let name) = takeScalar() else { throw expected("a complete JSON string") }
        return .key(name)
    }

    // MARK: Tokens

    private var next: UInt8? { offset < text.count ? text[offset] : nil }

    private mutating func skipWhitespace() { _ = takeRun(\.isWhitespace) }

    private mutating func takeRun(_ belongs: (UInt8) -> Bool) -> ArraySlice<UInt8> {
        let run = text[offset...].prefix(while: belongs)
        offset += run.count
        return run
    }

    private mutating func take(_ token: String) -> Bool {
        skipWhitespace()
        guard text[offset...].starts(with: token.utf8) else { return false }
        offset += token.utf8.count
        return true
    }

    private mutating func takeKeyword(_ word: String) -> Bool {
        var ahead = self
        guard ahead.take(word), !ahead.isInsideWord else { return false }
        self = ahead
        return true
    }

    private var isInsideWord: Bool { next.map { $0.isLetter || $0.isDigit || $0 == UInt8(ascii: "_") } ?? false }

    /// A bracket starts a row if a path follows it. Otherwise it starts a path, as in `[0]`.
    private mutating func takeStartOfRow() -> Bool {
        var ahead = self
        guard ahead.take("[") else { return false }
        ahead.skipWhitespace()
        guard ahead.next?.isOne(of: ".[") == true else { return false }
        self = ahead
        return true
    }

    private mutating func takeOperator() -> Comparison.Operator? {
        Comparison.Operator.allCases.first { take($0.rawValue) }
    }

    private mutating func takeScalar() -> Comparison.Scalar? {
        skipWhitespace()
        var ahead = self
        let value: (scalar: Comparison.Scalar, kind: JSONView.Kind)? = text[offset...].withUnsafeBytes { rest in
            var scanner = JSONScanner(rest)
            guard scanner.skipValue() else { return nil }
            let value = JSONView(valid: UnsafeRawBufferPointer(rebasing: rest[..<scanner.offset]))
            ahead.offset += scanner.offset
            return (Comparison.Scalar(value), value.kind)
        }
        guard let value, value.kind < .array, value.kind == .string || !ahead.isInsideWord else { return nil }
        self = ahead
        return value.scalar
    }

    // MARK: Errors

    private mutating func expect(_ token: String) throws(ExpressionError) {
        guard take(token) else { throw expected("\"\(token)\"") }
    }

    /// `continuation` names what else could have come.
    private mutating func expectEnd(_ continuation: String? = nil) throws(ExpressionError) {
        skipWhitespace()
        guard next == nil else { throw expected(continuation.map { "\($0) or the end" } ?? "the end") }
    }

    private func expected(_ what: String) -> ExpressionError { error("\(what) is expected", at: offset) }

    private func error(_ problem: String, at offset: Int) -> ExpressionError {
        ExpressionError(position: String(utf8: text[..<offset]).count + 1, problem: problem)
    }
}
