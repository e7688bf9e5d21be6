import RunnelCore

/// Reads a list with one file to a line, and aria2's additions: mirrors after tabs, and options on indented lines below.
struct InputFileReader: ItemReader {
    private struct Option {
        let name: String
        let value: String
        let line: Int

        /// An indented line that does not start with a name and `=` is a URL.
        init?(_ entry: TextEntries.Entry) {
            guard entry.isIndented, case (let name, let value?) = entry.text.cut(at: "="), !name.isEmpty,
                name.utf8.allSatisfy({ $0.isLetter || $0.isDigit || $0 == UInt8(ascii: "-") })
            else { return nil }
            self.name = name.lowercased()
            self.value = value.trimmed
            line = entry.number
        }
    }

    /// The names of the options so far that Runnel lacks.
    private(set) var ignoredOptions: Set<String> = []

    private let name: String
    private let layout: DownloadList.Layout
    private var lines: TextEntries
    private var upcoming: TextEntries.Entry?

    init(_ data: Data, name: String, layout: DownloadList.Layout) throws {
        self.name = name
        self.layout = layout
        lines = try TextEntries(data, name: name)
        upcoming = lines.next()
    }

    mutating func next() throws -> DownloadItem? {
        guard let line = upcoming else { return nil }
        guard Option(line) == nil else { throw fault("is an option, but no URL comes before it", line: line.number) }
        let targets = try Self.columns(of: line.text).map { try target(for: $0, line: line.number) }
        guard let first = targets.first else { throw fault("is not an http or https URL", line: line.number) }

        var layout = layout
        var path: String?
        var checksum: Checksum?
        var headers = Headers()
        upcoming = lines.next()
        while let option = upcoming.flatMap(Option.init) {
            switch option.name {
            case "out": path = try TreePath.checked(option.value, subject: place(option.line))
            // A folder is the user's own choice, so it may be anywhere.
            case "dir":
                layout.folder = option.value.hasPrefix("/") ? option.value : option.value.inFolder(self.layout.folder)
            case "checksum": checksum = try self.checksum(in: option)
            case "header": try add(option, to: &headers)
            default: ignoredOptions.insert(option.name)
            }
            upcoming = lines.next()
        }

        if path != nil { layout.keepsPaths = false }
        var item = try layout.item(for: first, subject: place(line.number))
        if let path {
            item.destination = .file(path.inFolder(layout.folder))
            item.listedPath = path
        }
        item.checksum = checksum
        item.request.headers = headers
        item.place = "line \(line.number) of \(name)"
        item.mirrors = targets.dropFirst().map(\.text)
        return item
    }

    /// A spreadsheet may quote a URL, and a person may put a comment after it.
    private static func columns(of line: String) -> [String] {
        guard line.withBytes({ $0.contains { $0.isBlank || $0 == UInt8(ascii: "\"") } }) else { return [line] }
        let bytes = Array(line.utf8)
        let comment = bytes.indices.dropFirst().first { bytes[$0] == UInt8(ascii: "#") && bytes[$0 - 1].isBlank }
        return bytes[..<(comment ?? bytes.endIndex)].split(separator: .tab).map(\.trimmed).filter { !$0.isEmpty }.map {
            let isQuoted = $0.count > 1 && $0.first == UInt8(ascii: "\"") && $0.last == UInt8(ascii: "\"")
            return String(utf8: isQuoted ? $0.dropFirst().dropLast() : $0)
        }
    }

    private func target(for text: String, line: Int) throws -> Target {
        let written = Target(text)
        if (try? written.validate()) != nil { return written }
        guard let base = layout.base, var target = base.resolving(Array(text.utf8)) else {
            throw fault("is not an http or https URL", line: line)
        }
        // A token that is good for a whole folder is in its query.
        if target.query == nil, target.origin == base.origin { target.query = base.query }
        return target
    }

    private func checksum(in option: Option) throws -> Checksum {
        guard let checksum = try? Checksum(option.value) else {
            throw fault("is not a checksum; write checksum=sha-256=HEX, or sha-512, sha-1 or md5", line: option.line)
        }
        return checksum
    }

    private func add(_ option: Option, to headers: inout Headers) throws {
        let (name, value) = option.value.cut(at: ":")
        headers.append(HeaderName(name), (value ?? "").trimmed)
        // The text is not shown, since it may be a secret.
        guard value != nil, (try? headers.validate()) != nil else {
            throw fault("is not a header; write header=NAME: VALUE", line: option.line)
        }
    }

    private func place(_ line: Int) -> String { "Line \(line) of \(name)" }

    private func fault(_ text: String, line: Int) -> HTTPError { .invalidRequest("\(place(line)) \(text).") }
}
