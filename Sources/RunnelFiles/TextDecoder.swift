/// Turns the pieces of a text file into UTF-8 without a byte-order mark.
///
/// The file is UTF-8, or UTF-16 with a mark, as PowerShell writes it. Other bytes are an error that names their line,
/// since a guessed encoding would send the wrong name or password.
package struct TextDecoder {
    private enum Encoding {
        case utf8, utf16BigEndian, utf16LittleEndian
    }

    private static let marks: [(bytes: [UInt8], encoding: Encoding)] = [
        (byteOrderMark, .utf8), ([0xFE, 0xFF], .utf16BigEndian), ([0xFF, 0xFE], .utf16LittleEndian),
    ]

    private let name: String
    /// `nil` until enough has come to look for a mark.
    private var encoding: Encoding?
    /// The start of a mark, or of a UTF-16 character.
    private var held: Data = Data()
    private var validator: UTF8Validator = UTF8Validator()
    private var line: Int = 1

    /// Whether the file starts with a mark. Without one, what comes out is what went in.
    package private(set) var hasMark: Bool = false

    package init(name: String) { self.name = name }

    package mutating func decode(_ piece: Data) throws -> Data {
        held = held.isEmpty ? piece : held + piece
        return encoding == nil && held.count < byteOrderMark.count ? Data() : try decodeHeld()
    }

    /// Returns the rest. Throws if the file ends in the middle of a character.
    package mutating func finish() throws -> Data {
        let rest = try decodeHeld()
        guard held.isEmpty, validator.isComplete else { throw notText }
        return rest
    }

    private var notText: FileError {
        FileError(.unreadable, name, because: "line \(line) is not text in UTF-8, or in UTF-16 with a byte-order mark")
    }

    private mutating func decodeHeld() throws -> Data {
        if encoding == nil {
            let mark = Self.marks.first { held.starts(with: $0.bytes) }
            encoding = mark?.encoding ?? .utf8
            hasMark = mark != nil
            held = held.dropFirst(mark?.bytes.count ?? 0)
        }
        var text = Data()
        if encoding == .utf8 { swap(&text, &held) } else { text = takeUTF16() }
        try text.withUnsafeBytes { try check($0) }
        return text
    }

    /// A surrogate without its partner becomes a NUL, which `check` then refuses on the right line.
    private mutating func takeUTF16() -> Data {
        var units = stride(from: held.startIndex, to: held.endIndex - 1, by: 2).map { index in
            let unit = UInt16(held[index]) << 8 | UInt16(held[index + 1])
            return encoding == .utf16LittleEndian ? unit.byteSwapped : unit
        }
        if units.last.map(UTF16.isLeadSurrogate) == true { units.removeLast() }
        held = Data(held.dropFirst(units.count * 2))
        var text: [UInt8] = []
        let isBroken = transcode(units.makeIterator(), from: UTF16.self, to: UTF8.self, stoppingOnError: true) {
            text.append($0)
        }
        return Data(isBroken ? text + [0] : text)
    }

    /// UTF-16 without a mark is often valid UTF-8, but has NULs.
    private mutating func check(_ text: UnsafeRawBufferPointer) throws {
        var rest = text[...]
        while !rest.isEmpty {
            let end = rest.firstIndex { $0 == .lineFeed || $0 == 0 }
            let part = rest[..<(end.map { $0 + 1 } ?? rest.endIndex)]
            guard part.last != 0, validator.accepts(UnsafeRawBufferPointer(rebasing: part)) else { throw notText }
            if end != nil { line += 1 }
            rest = rest[part.endIndex...]
        }
    }
}
