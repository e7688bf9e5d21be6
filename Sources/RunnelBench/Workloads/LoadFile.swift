import RunnelCore
import RunnelQuery
import RunnelStreaming

/// Reads a file that gives a benchmark its requests, one to a line, in flat memory. Blank lines are skipped.
struct LoadFile {
    /// What is wrong with a record, as a clause to follow "line 3".
    struct BadLine: Error {
        let problem: String

        init(_ problem: String) { self.problem = problem }
    }

    private enum Form {
        /// Only blanks and perhaps a bracket have come.
        case undecided(start: Data)
        case lines
        case array
    }

    private static let chunkSize: Int = 1 << 20
    private static let recordLimit: Int = 64 << 20

    private let name: String
    private let visit: (String) throws -> Void
    private var form: Form
    private var decoder: TextDecoder
    private var lines = LineParser(maxLineSize: recordLimit)
    private var array = ArraySplitter(limit: recordLimit)
    /// That of the latest line or element.
    private var number: Int = 0
    private var isEmpty: Bool = true

    private init(name: String, allowsArray: Bool, visit: @escaping (String) throws -> Void) {
        self.name = name
        self.visit = visit
        form = allowsArray ? .undecided(start: Data()) : .lines
        decoder = TextDecoder(name: name)
    }

    static func map<Item>(_ data: Data, name: String, _ read: @escaping (String) throws -> Item) throws -> [Item] {
        var items: [Item] = []
        var file = LoadFile(name: name, allowsArray: false) { items.append(try read($0)) }
        try file.read(data)
        try file.finish()
        return items
    }

    /// With `allowsArray`, the records may be the objects of one JSON array too. It blocks.
    static func forEachRecord(in source: File, allowsArray: Bool, _ visit: @escaping (String) throws -> Void) throws {
        var file = LoadFile(name: source.path, allowsArray: allowsArray, visit: visit)
        while case let chunk = try source.read(upTo: chunkSize), !chunk.isEmpty { try file.read(chunk) }
        try file.finish()
    }

    static func startsAsObject(_ record: String) -> Bool {
        record.utf8.lazy.filter { !$0.isWhitespace }.starts(with: "{\"".utf8)
    }

    /// Lends a record that must be a JSON object.
    static func withObject<Item>(in line: String, _ read: (JSONView) throws -> Item) throws -> Item {
        try line.withBytes { bytes in
            guard let json = JSONView(UnsafeRawBufferPointer(bytes)), json.kind == .object else {
                throw BadLine("is not a JSON object")
            }
            return try read(json)
        }
    }

    private mutating func read(_ chunk: Data) throws { try split(decoder.decode(chunk), isLast: false) }

    private mutating func finish() throws {
        try split(decoder.finish(), isLast: true)
        guard !isEmpty else { throw fault("it is empty") }
    }

    private mutating func split(_ text: Data, isLast: Bool) throws {
        var records: [String] = []
        let text = decideForm(by: text, isLast: isLast)
        var failure: (any Error)?
        do {
            if case .array = form {
                try array.split(text, into: &records)
                if isLast { try array.finish() }
            } else {
                try lines.parse(text, into: &records)
                if isLast { try lines.finish(into: &records) }
            }
        } catch {
            failure = error
        }
        for record in records { try take(record) }
        guard let failure else { return }
        number += 1
        throw fault(failure as? BadLine ?? BadLine("is longer than \(Self.recordLimit.asSize)"))
    }

    /// Returns the text that can be split now. A prompt may well start with a bracket, but not with `[{"`.
    private mutating func decideForm(by text: Data, isLast: Bool) -> Data {
        guard case .undecided(let earlier) = form else { return text }
        let start = earlier + text
        let signs = Array(start.lazy.filter { !$0.isWhitespace }.prefix(3))
        guard signs.count == 3 || isLast || start.count > Self.chunkSize else {
            form = .undecided(start: start)
            return Data()
        }
        form = signs.elementsEqual("[{\"".utf8) ? .array : .lines
        return start
    }

    private mutating func take(_ record: String) throws {
        number += 1
        guard record.utf8.contains(where: { !$0.isBlank }) else { return }
        guard !isEmpty || !["[", "[]", "{"].contains(record.trimmed) else {
            throw fault("it is one JSON value, and not one request to a line; jq -c '.[]' splits an array")
        }
        isEmpty = false
        do {
            // It would pass for a prompt in plain text.
            if case .array = form, !Self.startsAsObject(record) { throw BadLine("is not a JSON object") }
            try visit(record)
        } catch let bad as BadLine {
            throw fault(bad)
        }
    }

    private func fault(_ bad: BadLine) -> FileError {
        guard case .array = form else { return fault("line \(number) \(bad.problem)") }
        return fault("element \(number) \(bad.problem)")
    }

    private func fault(_ reason: String) -> FileError { FileError(.unreadable, name, because: reason) }
}

extension Benchmark {
    /// Sets ``bodies`` to the lines of a file that are not blank.
    ///
    /// - Throws: `FileError`, which calls the file `name`, if it is empty or is one JSON value over many lines.
    public mutating func readBodies(from file: Data, name: String) throws {
        bodies = try LoadFile.map(file, name: name) { Data($0.utf8) }
    }
}
