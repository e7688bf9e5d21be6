import RunnelCore

/// A parser with the rules that end a stream: turns chunks into batches, and does no I/O.
struct StreamReader: Sendable {
    var parser: any ChunkParser
    private let markers: [EndMarker]
    private let failureTypes: [String]
    private var lastCount: Int = 0

    static func lines(_ options: StreamOptions) -> StreamReader {
        StreamReader(
            parser: LineParser(maxLineSize: options.maxEventSize), markers: options.endMarkers, failureTypes: [])
    }

    static func events(_ options: StreamOptions, lastEventID: String?, failures: Set<String> = []) -> StreamReader {
        StreamReader(
            parser: EventParser(lastEventID: lastEventID ?? "", maxEventSize: options.maxEventSize),
            markers: options.endMarkers, failureTypes: Array(options.failureEvents ?? failures))
    }

    /// What a clean end means when no marker has come.
    var endWithoutMarker: Result<Void, any Error> {
        markers.first(where: \.isRequired).map { .failure(StreamError.missing($0)) } ?? .success(())
    }

    mutating func read(_ chunk: UnsafeRawBufferPointer) -> Batch {
        var batch: Batch = Batch()
        batch.reserve(entries: min(lastCount + lastCount / 4, chunk.count), bytes: chunk.count)
        do {
            try parser.parse(chunk, into: &batch)
        } catch {
            batch.end = .failure(error)
        }
        lastCount = batch.entries.count
        screen(&batch)
        return batch
    }

    mutating func finish() throws -> Batch {
        var batch: Batch = Batch()
        try parser.finish(into: &batch)
        screen(&batch)
        return batch
    }

    /// Ends the batch at its first marker or failure event.
    private func screen(_ batch: inout Batch) {
        batch.position = parser.position
        guard !markers.isEmpty || !failureTypes.isEmpty else { return }
        for (index, entry) in batch.entries.enumerated() {
            if failureTypes.contains(entry.type) {
                batch.end = .failure(StreamError.failure(batch.event(entry)))
            } else if batch.withData(
                of: entry, { data in markers.contains { $0.matches(type: entry.type, data: data) } })
            {
                batch.end = .success(())
            } else {
                continue
            }
            if batch.position != nil { batch.position = entry.id }
            return batch.removeEntries(from: index)
        }
    }
}
