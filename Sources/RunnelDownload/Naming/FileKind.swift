import RunnelCore

/// Which bytes of a body with a `Content-Encoding` are the file.
enum FileForm: Sendable {
    case asSent, decoded
}

/// What a file's name says of its contents.
package struct FileKind: Sendable {
    private static let gzipEndings: [String] = [".gz", ".tgz", ".svgz"]
    private static let otherEndings: [String: String] = [
        "zstd": ".zst", "bzip2": ".bz2", "compress": ".z", "x-compress": ".z",
    ]

    private let name: String

    package init(name: String) { self.name = name }

    /// Whether the name asks for a web page, packed or not.
    package var isHTML: Bool {
        let name = name.asciiLowercased
        return [".html", ".htm", ".xhtml"].contains { name.hasSuffix($0) || name.hasSuffix($0 + ".gz") }
    }

    /// A body is decoded, unless the name has the extension of its coding.
    func form(of coding: ContentCoding) -> FileForm {
        guard let outermost = coding.names.last else { return .asSent }
        let isGzip = ContentCoding.gzipNames.contains(outermost)
        let endings = isGzip ? Self.gzipEndings : [Self.otherEndings[outermost] ?? "." + outermost]
        return endings.contains(where: name.asciiLowercased.hasSuffix) ? .asSent : .decoded
    }
}
