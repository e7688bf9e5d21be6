/// Something to pull bytes from. It has one owner, and releasing it releases whatever is behind it.
package protocol ChunkSource {
    /// The next chunk, never empty; `nil` at the end.
    mutating func next() async throws -> Data?
}

/// A source that can be taken once.
final class SourceSlot: Sendable {
    let isFromEngine: Bool
    private let source: Locked<(any ChunkSource)?>

    init(_ source: any ChunkSource, isFromEngine: Bool = false) {
        self.source = Locked(source)
        self.isFromEngine = isFromEngine
    }

    func take() -> (any ChunkSource)? { source.replace(with: nil) }
}

struct DataSource: ChunkSource {
    var data: Data?

    mutating func next() -> Data? { data.moveOut().flatMap { $0.isEmpty ? nil : $0 } }
}

struct SequenceSource<Chunks: AsyncSequence>: ChunkSource where Chunks.Element == Data {
    private var iterator: Chunks.AsyncIterator

    init(_ chunks: Chunks) { iterator = chunks.makeAsyncIterator() }

    mutating func next() async throws -> Data? {
        while let chunk = try await iterator.next() {
            if !chunk.isEmpty { return chunk }
        }
        // `AsyncStream` answers cancellation by ending, which must not pass for a whole body.
        try Task.checkCancellation()
        return nil
    }
}

/// A range of a file, which must not change while it is read.
struct FileSource: ChunkSource {
    private static let chunkSize: Int64 = 256 << 10

    let file: File
    var range: Range<Int64>
    /// The file as it was when the body was made of it; `nil` for one that no other program can reach.
    var original: FileStatus?

    mutating func next() throws -> Data? {
        guard !range.isEmpty else { return nil }
        let count = min(range.upperBound - range.lowerBound, Self.chunkSize)
        let chunk = try file.read(upTo: Int(count), at: range.lowerBound)
        // Checked after reading and before sending, so that a mix of two versions never reaches its end.
        let isUnchanged = try original?.hasSameContents(as: file.status()) ?? true
        guard isUnchanged, !chunk.isEmpty else { throw FileError.changed(file.path) }
        range = range.lowerBound + Int64(chunk.count)..<range.upperBound
        return chunk
    }
}

/// Holds a producer to the length that it declared.
struct MeasuredSource: ChunkSource {
    var base: any ChunkSource
    var remaining: Int64

    mutating func next() async throws -> Data? {
        guard let chunk = try await base.next() else {
            if remaining == 0 { return nil }
            throw HTTPError.invalidRequest("The body ended \(remaining) bytes short of its declared length.")
        }
        remaining -= Int64(chunk.count)
        // The last chunk waits for the producer's end, or the server would take a cut body for a whole one.
        if remaining == 0, try await base.next() != nil { remaining = -1 }
        guard remaining >= 0 else { throw HTTPError.invalidRequest("The body is longer than its declared length.") }
        return chunk
    }
}
