extension JSONNode {
    /// Below this, a patch's objects are taken as they are, so that none can overflow the stack.
    private static let patchDepthLimit: Int = 32

    /// `value` with its objects taken apart, so that it can patch or be patched.
    package init(unpacking value: JSONView) { self.init(unpacking: value, depth: 0) }

    private init(unpacking value: JSONView, depth: Int) {
        guard value.kind == .object, depth < Self.patchDepthLimit else {
            self.init(value)
            return
        }
        self = .object(value.members.map { ($0.name.string ?? "", JSONNode(unpacking: $0.value, depth: depth + 1)) })
    }

    /// The members of an object; none for any other kind.
    package var members: [Member] { if case .object(let members) = self { members } else { [] } }

    package var isNull: Bool { if case .written(let bytes) = self { bytes.first == UInt8(ascii: "n") } else { false } }

    /// This value with a merge patch applied (RFC 7396): objects are merged at every depth, and a null removes.
    /// With `copyingNew`, an object that meets none here is taken as it is, with its nulls.
    package func patched(by patch: JSONNode, copyingNew: Bool = false) -> JSONNode {
        guard case .object(let changes) = patch, !copyingNew || !members.isEmpty else { return patch }
        var merged = members
        var places = Dictionary(merged.enumerated().map { ($1.name, $0) }) { $1 }
        for (name, change) in changes {
            if places[name] == nil {
                places[name] = merged.count
                merged.append((name, .null))
            }
            if let place = places[name] {
                merged[place].value = merged[place].value.patched(by: change, copyingNew: copyingNew)
            }
        }
        let removed = Set(changes.filter(\.value.isNull).map(\.name))
        return .object(merged.filter { !$0.value.isNull || !removed.contains($0.name) })
    }
}
