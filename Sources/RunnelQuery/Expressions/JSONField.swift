import RunnelSupport

/// An expression that picks one string or number: a path without `[]`, or alternatives of such paths.
package struct JSONField: Sendable {
    private let alternatives: Alternatives

    package init(_ text: String) throws(ExpressionError) {
        var parser = ExpressionParser(text)
        alternatives = try parser.field()
    }

    /// The string, or the number with its exact digits; `nil` for any other value.
    package func text(in root: JSONView) -> String? {
        var text: String?
        alternatives.forEachValue(in: root) { value in
            text = value.kind == .number ? String(utf8: value.text) : value.string
        }
        return text
    }
}
