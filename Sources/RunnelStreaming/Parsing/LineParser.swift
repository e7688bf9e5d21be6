import RunnelCore

/// Cuts chunks of bytes into lines of text. Only CR, LF and CRLF end a line, and blank lines are kept.
public struct LineParser: Sendable {
    private let maxLineSize: Int
    private var splitter: LineSplitter

    /// Makes a parser that refuses lines of more than `maxLineSize` bytes.
    public init(maxLineSize: Int = StreamOptions.defaultMaxEventSize) {
        self.maxLineSize = maxLineSize
        splitter = LineSplitter(limit: maxLineSize)
    }

    /// Appends the lines that `chunk` completes. Bytes that are not UTF-8 become U+FFFD.
    public mutating func parse(_ chunk: some ContiguousBytes, into lines: inout [String]) throws {
        var batch = Batch()
        defer { lines += batch.entries.lazy.map(batch.text) }
        try chunk.withUnsafeBytes { try parse($0, into: &batch) }
    }

    /// Appends a last line that has no ending.
    public mutating func finish(into lines: inout [String]) throws {
        var batch = Batch()
        try finish(into: &batch)
        lines += batch.entries.lazy.map(batch.text)
    }

    mutating func parse(_ chunk: UnsafeRawBufferPointer, into batch: inout Batch) throws {
        do { try splitter.split(chunk) { batch.append(.line, data: $0) } } catch { throw tooLarge }
    }

    mutating func finish(into batch: inout Batch) throws {
        guard !splitter.unfinished.isEmpty else { return }
        do { try splitter.flush { batch.append(.line, data: $0) } } catch { throw tooLarge }
    }

    private var tooLarge: HTTPError { .tooLarge("A line", limit: maxLineSize, cause: .maxEventSize) }
}
