import RunnelKit
import RunnelQuery

/// JSON that carries the position to the server, at the path of `--cursor-into`.
struct PositionTemplate: Sendable {
    /// Whether it has a position of its own there.
    let hasPosition: Bool

    private let original: Data
    private let field: JSONField
    private let hasNumber: Bool

    /// `name` says where the JSON should have been.
    init(_ json: Data?, at field: JSONField, named name: String) throws {
        let own = try json?.withUnsafeBytes { bytes -> (text: String?, isNumber: Bool)? in
            guard let root = JSONView(bytes), root.kind == .object || root.kind == .array else { return nil }
            guard field.setting(JSONNode.null.bytes, in: root) != nil else {
                throw Failure.usage("The path of --cursor-into leads to no place in the JSON of \(name).")
            }
            return (field.text(in: root), field.value(in: root).kind == .number)
        }
        guard let json, let own else {
            throw Failure.usage("--cursor-into needs JSON to put the position into, and \(name) is none.")
        }
        original = json
        self.field = field
        hasPosition = own.text?.isEmpty == false
        hasNumber = own.isNumber
    }

    /// Without a position, it is as it was given.
    func json(at position: FeedPosition?) -> Data {
        guard let value = position?.json(prefersNumber: hasNumber) else { return original }
        return original.withUnsafeBytes { JSONView($0).flatMap { field.setting(Array(value.utf8), in: $0) } }.map {
            Data($0)
        } ?? original
    }
}
