import RunnelCore
import RunnelQuery

/// A file that gives a benchmark its requests, one to a line. Blank lines are skipped.
struct LoadFile {
    /// What is wrong with a line, as a clause to follow "line 3".
    struct BadLine: Error {
        let problem: String

        init(_ problem: String) { self.problem = problem }
    }

    private let name: String
    private let lines: [(number: Int, text: String)]

    init(_ data: Data, name: String) throws {
        self.name = name
        lines = try zip(1..., TextFile.lines(in: data, name: name)).filter { !$1.trimmed.isEmpty }
        guard let first = lines.first else { throw FileError(.unreadable, name, because: "it is empty") }
        guard !["[", "{"].contains(first.text.trimmed) else { throw notOneToALine }
    }

    var notOneToALine: FileError {
        FileError(
            .unreadable, name,
            because: "it is one JSON value, and not one request to a line; jq -c '.[]' splits an array")
    }

    func map<Item>(_ read: (String) throws -> Item) throws -> [Item] {
        try lines.map { number, text in
            do {
                return try read(text)
            } catch let bad as BadLine {
                throw FileError(.unreadable, name, because: "line \(number) \(bad.problem)")
            }
        }
    }

    /// Lends a line that must be a JSON object.
    static func withObject<Item>(in line: String, _ read: (JSONView) throws -> Item) throws -> Item {
        try line.withBytes { bytes in
            guard let json = JSONView(UnsafeRawBufferPointer(bytes)), json.kind == .object else {
                throw BadLine("is not a JSON object")
            }
            return try read(json)
        }
    }
}

extension Benchmark {
    /// Sets ``bodies`` to the lines of a file that are not blank.
    ///
    /// - Throws: `FileError`, which calls the file `name`, if it is empty or is one JSON value over many lines.
    public mutating func readBodies(from file: Data, name: String) throws {
        bodies = try LoadFile(file, name: name).map { Data($0.utf8) }
    }
}
