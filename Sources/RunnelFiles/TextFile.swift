/// Small text files, read as people and their editors save them.
package enum TextFile {
    private static let sizeLimit: Int = 64 << 20

    /// The lines of `file` without their ends, blank ones too, so that an index gives a line number.
    package static func lines(of file: File) throws -> [String] {
        try lines(in: contents(of: file), name: file.path)
    }

    package static func contents(of file: File) throws -> Data { try file.readAll(limit: sizeLimit) }

    package static func lines(in data: Data, name: String) throws -> [String] {
        Array(TextLines(text: try decode(data, name: name)))
    }

    /// The text of a whole file, by the rules of ``TextDecoder``.
    package static func decode(_ data: Data, name: String) throws -> String {
        var decoder = TextDecoder(name: name)
        return String(utf8: try decoder.decode(data) + decoder.finish())
    }
}

/// The lines of a text, one at a time, whatever their endings.
private struct TextLines: Sequence, IteratorProtocol, Sendable {
    private let text: String
    /// Where the next line starts, in bytes.
    private var offset: Int = 0

    init(text: String) { self.text = text }

    mutating func next() -> String? {
        text.withBytes { bytes in
            guard offset <= bytes.count else { return nil }
            let line = bytes[offset...].prefix { $0 != .lineFeed && $0 != .carriageReturn }
            offset = line.endIndex + (bytes[line.endIndex...].starts(with: "\r\n".utf8) ? 2 : 1)
            return String(utf8: line)
        }
    }
}

/// The lines of a list that say something, one at a time, so that a long list takes no more memory than its text.
package struct TextEntries: Sequence, IteratorProtocol, Sendable {
    /// A line that is neither blank nor a `#` comment.
    package struct Entry: Sendable {
        package let number: Int
        /// Without the blanks at its ends.
        package let text: String
        package let isIndented: Bool
    }

    private var lines: TextLines
    private var number: Int = 0

    package init(_ data: Data, name: String) throws { lines = TextLines(text: try TextFile.decode(data, name: name)) }

    /// The entry that `next` would return.
    package var upcoming: Entry? { first { _ in true } }

    package mutating func next() -> Entry? {
        while var line = lines.next() {
            number += 1
            // Lists that were joined by `cat` have byte order marks in the middle.
            if line.unicodeScalars.first == "\u{FEFF}" { line = String(line.unicodeScalars.drop { $0 == "\u{FEFF}" }) }
            let text = line.trimmed
            if text.isEmpty || text.hasPrefix("#") { continue }
            return Entry(number: number, text: text, isIndented: line.utf8.first?.isBlank == true)
        }
        return nil
    }
}
