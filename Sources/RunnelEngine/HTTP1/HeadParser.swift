import RunnelCore

/// Reads the start line and headers of an HTTP/1 message from bytes in any pieces.
package struct HeadParser {
    package struct Head {
        /// The words of the start line. The third takes the rest of it.
        package let words: [String]
        package let headers: Headers
    }

    private var startLine: String?
    private var fields: [(name: HeaderName, value: [UInt8])] = []
    private var line: [UInt8] = []

    package init() {}

    /// Takes bytes from the front of `input`. A head counts only at its blank line; what follows stays in `input`.
    package mutating func parse(_ input: inout Slice<UnsafeRawBufferPointer>) -> Head? {
        while let end = input.firstIndex(of: .lineFeed) {
            line += input[..<end]
            input = input[(end + 1)...]
            if line.last == .carriageReturn { line.removeLast() }
            if line.isEmpty, let startLine {
                defer { self = HeadParser() }
                let words: [String] = startLine.split(separator: " ", maxSplits: 2).map(String.init)
                return Head(
                    words: words, headers: Headers(fields.map { .init(name: $0.name, bytes: $0.value.trimmed) }))
            }
            takeLine()
        }
        line += input
        input = input[input.endIndex...]
        return nil
    }

    private mutating func takeLine() {
        defer { line.removeAll(keepingCapacity: true) }
        guard let first = line.first else { return }
        // RFC 9110, section 5.5: a recipient replaces these, so a value is always safe to send on.
        for index in line.indices where line[index] == 0 || line[index] == .carriageReturn { line[index] = .space }
        if startLine == nil {
            startLine = String(utf8OrLatin1: line)
        } else if first.isBlank, let last = fields.indices.last {
            fields[last].value += [.space] + line.trimmed
        } else if let colon = line.firstIndex(of: UInt8(ascii: ":")) {
            fields.append((HeaderName(String(utf8: line[..<colon])), Array(line[(colon + 1)...])))
        }
    }
}
