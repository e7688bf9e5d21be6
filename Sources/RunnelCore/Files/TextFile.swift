/// Small text files, read as people and their editors save them.
package enum TextFile {
    private static let sizeLimit: Int = 64 << 20

    /// The lines of `file` without their ends, blank ones too, so that an index gives a line number.
    package static func lines(of file: File) throws -> [String] {
        lines(in: try contents(of: file))
    }

    package static func contents(of file: File) throws -> Data { try file.readAll(limit: sizeLimit) }

    /// The lines of a list that say something: trimmed, without blank lines and `#` comments, with their numbers.
    package static func entries(in data: Data) -> [(number: Int, text: String)] {
        lines(in: data).enumerated().compactMap { index, line in
            // Lists that were joined by `cat` have byte order marks in the middle.
            let text: String = String(line.drop { $0 == "\u{FEFF}" }).trimmed
            return text.isEmpty || text.hasPrefix("#") ? nil : (index + 1, text)
        }
    }

    package static func lines(in data: Data) -> [String] {
        decode(data)
            .split(omittingEmptySubsequences: false) { $0 == "\n" || $0 == "\r\n" || $0 == "\r" }
            .map(String.init)
    }

    /// UTF-8 with or without a byte order mark, UTF-16 with one (as PowerShell writes), or else Latin-1.
    private static func decode(_ data: Data) -> String {
        let bytes: [UInt8] = Array(data)
        if bytes.starts(with: [0xEF, 0xBB, 0xBF]) { return String(utf8: bytes.dropFirst(3)) }
        let isLittleEndian: Bool = bytes.starts(with: [0xFF, 0xFE])
        guard isLittleEndian || bytes.starts(with: [0xFE, 0xFF]) else { return String(utf8OrLatin1: bytes) }
        let units: [UInt16] = stride(from: 2, to: bytes.count - 1, by: 2).map { index in
            let unit: UInt16 = UInt16(bytes[index]) << 8 | UInt16(bytes[index + 1])
            return isLittleEndian ? unit.byteSwapped : unit
        }
        return String(decoding: units, as: UTF16.self)
    }
}
