import RunnelCore

/// The name of a file that the server names: one safe, visible path component.
enum FileName {
    /// File systems allow 255 bytes, and the journal's name must fit too.
    static let byteLimit: Int = 255 - (WorkingFiles.suffixes.map(\.utf8.count).max() ?? 0)
    /// What a URL without a name is saved as.
    static let fallback: String = "index.html"

    /// Throws unless `path` ends in a name that a download can have.
    static func checkLength(of path: String) throws {
        let length = path.lastComponent.utf8.count
        guard length > 0 else { throw FileError(.unwritable, path, because: "it is not a regular file") }
        guard length <= byteLimit else {
            throw FileError(
                .unwritable, path,
                because: "a name may have \(byteLimit) bytes, to leave room for the .part.json suffix")
        }
    }

    static func fromURL(_ target: Target) -> String? {
        let name = target.path.lastComponent
        let isPlain = name.withBytes { $0.first?.isOne(of: ".-") == false && $0.allSatisfy { $0.isUnreserved } }
        return isPlain ? shorten(name) : sanitize(String(utf8OrLatin1: PercentEncoding.decode(name)))
    }

    static func fromHeader(of head: ResponseHead) -> String? {
        guard let value = head.headers.values(for: .contentDisposition).first else { return nil }
        let parameters = HeaderParameters(value)
        return parameters["filename*"].flatMap(decodeExtended).flatMap(sanitize)
            ?? parameters["filename"].flatMap(sanitize)
    }

    /// Returns `nil` if nothing of `name` is left.
    static func sanitize(_ name: String) -> String? {
        let last: Substring.UnicodeScalarView? = name.unicodeScalars.split { $0 == "/" || $0 == "\\" }.last
        // A leading dot hides a file, and a leading dash turns its name into a flag.
        var scalars: [Unicode.Scalar] = (last ?? ""[...].unicodeScalars)
            .drop { $0 == "." || $0 == "-" || $0.properties.isWhitespace || $0.properties.isDefaultIgnorableCodePoint }
            .map { isVisible($0) ? $0 : "_" }
        while scalars.last?.properties.isWhitespace == true { scalars.removeLast() }
        return scalars.isEmpty ? nil : shorten(String(String.UnicodeScalarView(scalars)))
    }

    private static func isVisible(_ scalar: Unicode.Scalar) -> Bool {
        ![.control, .lineSeparator, .paragraphSeparator].contains(scalar.properties.generalCategory)
            && !scalar.properties.isBidiControl
    }

    /// Cuts the stem at a character, and keeps an extension such as `.pdf` or `.tar.gz`.
    private static func shorten(_ name: String) -> String {
        guard name.utf8.count > byteLimit else { return name }
        let parts = name.pieces(between: ".")
        let kept = parts.count > 2 && parts[parts.count - 2] == "tar" ? 2 : 1
        var ending = parts.dropFirst().suffix(kept).map { "." + $0 }.joined()
        if ending.utf8.count > 24 { ending = "" }
        var room = byteLimit - ending.utf8.count
        let stem: Substring = name.prefix { character in
            room -= character.utf8.count
            return room >= 0
        }
        return (stem.isEmpty ? "_" : stem) + ending
    }

    /// Reads `charset'language'percent-encoded` (RFC 8187).
    private static func decodeExtended(_ value: String) -> String? {
        let (charset, rest): (String, String?) = value.cut(at: "'")
        guard let bytes = rest?.cut(at: "'").after.map(PercentEncoding.decode) else { return nil }
        switch charset.lowercased() {
        case "utf-8", "utf8": return String(utf8OrLatin1: bytes)
        case "iso-8859-1": return String(latin1: bytes)
        default: return nil
        }
    }
}
