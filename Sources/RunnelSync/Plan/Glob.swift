/// A pattern for a whole path, as `hf download` takes it: `*` crosses slashes, and a final slash means all below it.
///
/// The C library's `fnmatch` would take `?` for one byte, in a program that sets no locale.
struct Glob: Sendable {
    private enum Part: Equatable {
        case star
        case one(of: [ClosedRange<Unicode.Scalar>], isNegated: Bool)
    }

    private var parts: [Part] = []

    init(_ pattern: String) {
        var rest = Array((pattern.hasSuffix("/") ? pattern + "*" : pattern).unicodeScalars)[...]
        while let scalar = rest.popFirst() {
            switch scalar {
            case "*": parts.append(.star)
            case "?": parts.append(.one(of: [], isNegated: true))
            default:
                parts.append(
                    (scalar == "[" ? Self.takeSet(from: &rest) : nil) ?? .one(of: [scalar...scalar], isNegated: false))
            }
        }
    }

    func matches(_ path: String) -> Bool {
        let scalars = Array(path.unicodeScalars)
        var (part, place) = (0, 0)
        // Only the latest star ever has to take more.
        var retry: (part: Int, place: Int)?
        while place < scalars.count {
            switch part < parts.count ? parts[part] : nil {
            case .star:
                part += 1
                retry = (part, place + 1)
            case .one(let ranges, let isNegated)
            where ranges.contains(where: { $0.contains(scalars[place]) }) != isNegated:
                (part, place) = (part + 1, place + 1)
            default:
                guard let next = retry else { return false }
                (part, place) = next
                retry = (part, place + 1)
            }
        }
        return parts[part...].allSatisfy { $0 == .star }
    }

    /// Whether it matches every path that starts with `prefix`.
    func matchesAll(under prefix: String) -> Bool { parts.last == .star && matches(prefix) }

    /// Reads what follows `[`. Returns `nil` if that is never closed, and so stands for itself.
    private static func takeSet(from rest: inout ArraySlice<Unicode.Scalar>) -> Part? {
        let isNegated = rest.first == "!"
        let body = rest.dropFirst(isNegated ? 1 : 0)
        guard let end = body.dropFirst().firstIndex(of: "]") else { return nil }
        var members = body[..<end]
        var ranges: [ClosedRange<Unicode.Scalar>] = []
        while let low = members.popFirst() {
            let isRange = members.count >= 2 && members.first == "-"
            if isRange { members.removeFirst() }
            let high = isRange ? members.removeFirst() : low
            if low <= high { ranges.append(low...high) }
        }
        rest = rest[(end + 1)...]
        return .one(of: ranges, isNegated: isNegated)
    }
}
