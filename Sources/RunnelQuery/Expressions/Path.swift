/// A place in a JSON value, such as `.choices[0].delta`, or with `[]` many places.
struct Path: Sendable {
    enum Step {
        case key([UInt8])
        case index(Int)
        /// `[]`: every element of an array, or every value of an object.
        case each
    }

    var steps: [Step] = []

    /// Visits each value at this path. Where jq would raise an error, the value is null.
    func forEachValue(in root: JSONView, _ visit: (JSONView) -> Void) { walk(from: root, step: 0, visit) }

    private func walk(from start: JSONView, step first: Int, _ visit: (JSONView) -> Void) {
        var value = start
        for position in first..<steps.count {
            switch steps[position] {
            case .key(let name):
                value = name.withUnsafeBytes { value[key: $0] }
            case .index(let index):
                value = value[index]
            case .each where value.kind == .array:
                for element in value.elements { walk(from: element, step: position + 1, visit) }
                return
            case .each where value.kind == .object:
                for member in Self.values(ofObject: value) { walk(from: member, step: position + 1, visit) }
                return
            case .each:
                value = .null
            }
        }
        visit(value)
    }

    /// As in jq, a name that is repeated keeps its first place and takes its last value.
    private static func values(ofObject object: JSONView) -> [JSONView] {
        var values: [JSONView] = []
        var places: [[UInt8]: Int] = [:]
        for member in object.members {
            let name = member.name.rawText
            if let place = places[name] {
                values[place] = member.value
            } else {
                places[name] = values.count
                values.append(member.value)
            }
        }
        return values
    }
}

/// Paths joined by `//`.
struct Alternatives: Sendable {
    let paths: [Path]

    /// Visits the values of the first path that has any other than null and false, or else all those of the last.
    func forEachValue(in root: JSONView, _ visit: (JSONView) -> Void) {
        if paths.count == 1 { return paths[0].forEachValue(in: root, visit) }
        for path in paths.dropLast() {
            var hasVisited = false
            path.forEachValue(in: root) { value in
                guard value.isTruthy else { return }
                hasVisited = true
                visit(value)
            }
            if hasVisited { return }
        }
        paths.last?.forEachValue(in: root, visit)
    }
}
