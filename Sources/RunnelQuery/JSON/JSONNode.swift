import RunnelSupport

/// JSON that is to be written, with its members in a fixed order.
package enum JSONNode: Sendable {
    package typealias Member = (name: String, value: JSONNode)

    /// Text that is valid JSON already.
    case written([UInt8])
    case array([JSONNode])
    case object([Member])

    package static let null: JSONNode = .written(Array("null".utf8))

    package init(_ value: Bool) { self = .written(Array("\(value)".utf8)) }

    package init(_ value: (some BinaryInteger)?) { self = value.map { .written(Array("\($0)".utf8)) } ?? .null }

    /// JSON has no infinity, so that becomes null too.
    package init(_ value: Double?) {
        self = value.flatMap { $0.isFinite ? .written(Array("\($0)".utf8)) : nil } ?? .null
    }

    package init(_ value: String?) {
        var quoted: [UInt8] = []
        if let value { JSONText.appendQuoted(value, to: &quoted) }
        self = value == nil ? .null : .written(quoted)
    }

    /// A copy of `value`, on one line.
    package init(_ value: JSONView) {
        var compacted: [UInt8] = []
        JSONText.appendCompacted(value.text, to: &compacted)
        self = .written(compacted)
    }

    package var text: String { String(utf8: bytes) }

    package var bytes: [UInt8] {
        switch self {
        case .written(let bytes):
            bytes
        case .array(let elements):
            Self.enclose(elements.map(\.bytes), in: "[", "]")
        case .object(let members):
            Self.enclose(members.map { JSONNode($0.name).bytes + [UInt8(ascii: ":")] + $0.value.bytes }, in: "{", "}")
        }
    }

    private static func enclose(_ parts: [[UInt8]], in opening: Unicode.Scalar, _ closing: Unicode.Scalar) -> [UInt8] {
        var output = [UInt8(ascii: opening)]
        for part in parts {
            if output.count > 1 { output.append(UInt8(ascii: ",")) }
            output += part
        }
        return output + [UInt8(ascii: closing)]
    }
}

extension JSONNode: ExpressibleByDictionaryLiteral {
    package init(dictionaryLiteral members: (String, JSONNode)...) { self = .object(members) }
}
