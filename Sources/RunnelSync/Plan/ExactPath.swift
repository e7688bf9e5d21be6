/// A path that is compared by its bytes, as a file system does. Strings take two spellings of "é" for one.
struct ExactPath: Hashable, Comparable, Sendable {
    let text: String

    init(_ text: String) { self.text = text }

    /// The folders that it is in, from the outermost on.
    var ancestors: [ExactPath] {
        text.withBytes { bytes in
            bytes.indices.filter { bytes[$0] == UInt8(ascii: "/") }.map { ExactPath(String(utf8: bytes[..<$0])) }
        }
    }

    static func == (left: ExactPath, right: ExactPath) -> Bool { left.text.hasSameBytes(as: right.text) }

    static func < (left: ExactPath, right: ExactPath) -> Bool {
        left.text.utf8.lexicographicallyPrecedes(right.text.utf8)
    }

    func hash(into hasher: inout Hasher) { text.withBytes { hasher.combine(bytes: UnsafeRawBufferPointer($0)) } }
}
