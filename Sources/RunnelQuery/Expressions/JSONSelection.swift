import RunnelSupport

/// An expression that picks values to print: `.a.b`, `.a // .b`, `.items[].id`, `[.a, .b]` or `[.a, .b] | @tsv`.
package struct JSONSelection: Sendable {
    enum Form {
        case values(Alternatives)
        case jsonRow([Alternatives])
        case tabSeparatedRow([Alternatives])
    }

    private let form: Form

    package init(_ text: String) throws(ExpressionError) {
        var parser = ExpressionParser(text)
        form = try parser.selection()
    }

    /// Visits the text of each result: a string raw, anything else as one line of JSON with its numbers as they were
    /// written. Null is skipped. `scratch` is a buffer that the caller keeps, so that no message needs its own.
    package func forEachResult(
        in root: JSONView, scratch: inout [UInt8], _ visit: (UnsafeRawBufferPointer) -> Void
    ) {
        if !scratch.isEmpty { scratch.removeAll(keepingCapacity: true) }
        switch form {
        case .values(let alternatives):
            alternatives.forEachValue(in: root) { value in
                guard value.kind != .null else { return }
                if let text = value.rawTextInPlace { return visit(text) }
                value.appendRawText(to: &scratch)
                scratch.withUnsafeBytes(visit)
                scratch.removeAll(keepingCapacity: true)
            }
        case .jsonRow(let columns):
            scratch.append(UInt8(ascii: "["))
            Self.join(columns, of: root, by: UInt8(ascii: ","), into: &scratch) {
                JSONText.appendCompacted($0.text, to: &$1)
            }
            scratch.append(UInt8(ascii: "]"))
            scratch.withUnsafeBytes(visit)
        case .tabSeparatedRow(let columns):
            Self.join(columns, of: root, by: .tab, into: &scratch, Self.appendTabSeparatedCell)
            scratch.withUnsafeBytes(visit)
        }
    }

    private static func join(
        _ columns: [Alternatives], of root: JSONView, by separator: UInt8, into output: inout [UInt8],
        _ appendCell: (JSONView, inout [UInt8]) -> Void
    ) {
        var isFirst = true
        for column in columns {
            column.forEachValue(in: root) { value in
                if !isFirst { output.append(separator) }
                isFirst = false
                appendCell(value, &output)
            }
        }
    }

    /// An array or an object is an error in jq's `@tsv`, so here it is null, which is an empty cell.
    private static func appendTabSeparatedCell(_ value: JSONView, to output: inout [UInt8]) {
        guard value.kind > .null, value.kind < .array else { return }
        for byte in value.rawText {
            switch byte {
            case .tab: output += #"\t"#.utf8
            case .lineFeed: output += #"\n"#.utf8
            case .carriageReturn: output += #"\r"#.utf8
            case UInt8(ascii: "\\"): output += #"\\"#.utf8
            case 0: output += #"\0"#.utf8
            default: output.append(byte)
            }
        }
    }
}
