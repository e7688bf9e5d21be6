import RunnelCore

/// Makes heads of the header blocks on one HTTP/2 connection, which come one at a time.
///
/// It writes each as HTTP/1 text, as libcurl does, so that the same reader checks it.
struct HTTP2Heads {
    private let reader: HeadReader
    private let limit: Int
    private var text: [UInt8] = []
    private var length: Int = 0
    /// Under load most heads equal the one before.
    private var last: (text: [UInt8], head: SharedHead)?

    init(for request: Request) {
        reader = HeadReader(for: request)
        limit = request.options.headLimit
    }

    mutating func begin() { length = 0 }

    /// libnghttp2 has checked that `:status` comes first, and that no field has a line break.
    mutating func add(name: UnsafeRawBufferPointer, value: UnsafeRawBufferPointer) {
        // What is there already is enough for the reader to refuse it.
        guard length <= limit else { return }
        if name.first == UInt8(ascii: ":") {
            append("HTTP/2 ")
        } else {
            append(name)
            append(": ")
        }
        append(value)
        append("\r\n")
    }

    /// Returns `nil` for an interim head.
    mutating func finish() throws -> SharedHead? {
        append("\r\n")
        if let last, last.text.withUnsafeBytes({ old in text.withUnsafeBytes { $0.part(0, length).equals(old) } }) {
            return last.head
        }
        let whole = Array(text[..<length])
        var reader = reader
        guard let value = try whole.withUnsafeBytes({ try reader.read($0, at: .zero) }) else { return nil }
        let head = SharedHead(value)
        last = (whole, head)
        return head
    }

    private mutating func append(_ word: StaticString) {
        append(UnsafeRawBufferPointer(start: word.utf8Start, count: word.utf8CodeUnitCount))
    }

    /// Copies into room that is kept, which costs much less than growing an array for each field.
    @inline(__always)
    private mutating func append(_ bytes: UnsafeRawBufferPointer) {
        let end = length + bytes.count
        if end > text.count { text += repeatElement(0, count: end) }
        text.withUnsafeMutableBytes { [length] in
            UnsafeMutableRawBufferPointer(rebasing: $0[length..<end]).copyMemory(from: bytes)
        }
        length = end
    }
}
