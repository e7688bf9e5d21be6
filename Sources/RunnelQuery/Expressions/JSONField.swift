import RunnelSupport

/// An expression that picks one string or number: a path without `[]`, or alternatives of such paths.
package struct JSONField: Sendable {
    private let alternatives: Alternatives

    package init(_ text: String) throws(ExpressionError) {
        var parser = ExpressionParser(text)
        alternatives = try parser.field()
    }

    /// The string, or the number with its exact digits; `nil` for any other value.
    package func text(in root: JSONView) -> String? { value(in: root).scalarText }

    package func value(in root: JSONView) -> JSONView {
        var found = JSONView.null
        alternatives.forEachValue(in: root) { found = $0 }
        return found
    }

    /// `root` with the JSON `value` at this path, and all else as it was written. Missing objects are added.
    /// Returns `nil` if the path has alternatives, or leads through something else than an object or an element.
    package func setting(_ value: [UInt8], in root: JSONView) -> [UInt8]? {
        guard alternatives.paths.count == 1, let base = root.text.baseAddress else { return nil }
        func replacing(_ part: UnsafeRawBufferPointer, with text: [UInt8]) -> [UInt8] {
            let start = part.baseAddress.map { $0 - base } ?? 0
            return Array(root.text[..<start]) + text + Array(root.text[(start + part.count)...])
        }
        var rest = alternatives.paths[0].steps[...]
        var place = root
        while let child = rest.first.flatMap(place.child) {
            place = child
            rest.removeFirst()
        }
        var nested = JSONNode.written(value)
        for step in rest.reversed() {
            guard case .key(let name) = step else { return nil }
            nested = .object([(String(utf8: name), nested)])
        }
        if rest.isEmpty || place.kind == .null { return replacing(place.text, with: nested.bytes) }
        guard place.kind == .object else { return nil }
        let separator = place.members.contains { _ in true } ? [UInt8(ascii: ",")] : []
        return replacing(
            place.text.part(place.text.count - 1, place.text.count), with: separator + nested.bytes.dropFirst())
    }
}

extension JSONView {
    /// The text of a string, or the digits of a number; `nil` for any other kind.
    package var scalarText: String? { kind == .number ? String(utf8: text) : string }

    /// `nil` unless it is written there.
    fileprivate func child(at step: Path.Step) -> JSONView? {
        switch step {
        case .key(let name):
            return Array(members).last { $0.name.rawText == name }?.value
        case .index(let index):
            let all = Array(elements)
            return all.indices.contains(index < 0 ? index + all.count : index) ? self[index] : nil
        case .each:
            return nil
        }
    }
}
