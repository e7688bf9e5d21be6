import RunnelCore

/// A parser with the rules that end a stream: turns chunks into batches, and does no I/O.
struct StreamReader<Parser: ChunkParser>: Sendable {
    /// How an element ends the stream, and the position after it.
    typealias Ending = (result: Result<Void, any Error>, position: String?)

    var parser: Parser
    private let markers: [EndMarker]
    /// `nil` when no element can end the stream.
    private let ending: (@Sendable (Parser.Element) -> Ending?)?
    private var lastCount: Int = 0

    /// What a clean end means when no marker has come.
    var endWithoutMarker: Result<Void, any Error> {
        markers.first(where: \.isRequired).map { .failure(StreamError.missing($0)) } ?? .success(())
    }

    mutating func read(_ chunk: some ContiguousBytes) -> Batch<Parser.Element> {
        var batch: Batch<Parser.Element> = Batch()
        batch.elements.reserveCapacity(lastCount)
        do {
            try parser.parse(chunk, into: &batch.elements)
        } catch {
            batch.end = .failure(error)
        }
        lastCount = batch.elements.count
        return screened(batch)
    }

    mutating func finish() throws -> Batch<Parser.Element> {
        var batch: Batch<Parser.Element> = Batch()
        try parser.finish(into: &batch.elements)
        return screened(batch)
    }

    private func screened(_ batch: consuming Batch<Parser.Element>) -> Batch<Parser.Element> {
        batch.position = parser.position
        guard let ending else { return batch }
        for index in batch.elements.indices {
            guard let (result, position) = ending(batch.elements[index]) else { continue }
            return Batch(elements: Array(batch.elements[..<index]), position: position, end: result)
        }
        return batch
    }
}

extension StreamReader where Parser == LineParser {
    static func lines(_ options: StreamOptions) -> StreamReader {
        let markers: [EndMarker] = options.endMarkers
        let ending: @Sendable (String) -> Ending? = { line in
            markers.contains { $0.matches(type: nil, data: line) } ? (.success(()), nil) : nil
        }
        return StreamReader(
            parser: LineParser(maxLineSize: options.maxEventSize), markers: markers,
            ending: markers.isEmpty ? nil : ending)
    }
}

extension StreamReader where Parser == EventParser {
    static func events(_ options: StreamOptions, lastEventID: String?, failures: Set<String> = []) -> StreamReader {
        let markers: [EndMarker] = options.endMarkers
        let failures: [String] = Array(options.failureEvents ?? failures)
        let ending: @Sendable (ServerSentEvent) -> Ending? = { event in
            if failures.contains(event.type) { return (.failure(StreamError.failure(event)), event.id) }
            return markers.contains { $0.matches(type: event.type, data: event.data) } ? (.success(()), event.id) : nil
        }
        return StreamReader(
            parser: EventParser(lastEventID: lastEventID ?? "", maxEventSize: options.maxEventSize), markers: markers,
            ending: markers.isEmpty && failures.isEmpty ? nil : ending)
    }
}
