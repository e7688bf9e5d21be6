import RunnelCore

extension RequestBody {
    /// This body, telling `meter` how far it has been read. Each sending starts again from `start`.
    func reporting(to meter: Locked<ProgressMeter>, from start: Int64 = 0) -> RequestBody {
        RequestBody(length: length, contentType: contentType, isReplayable: isReplayable) {
            ReportingSource(base: try open(), meter: meter, position: start)
        }
    }

    /// This body as gzip, compressed as it is sent, and so of unknown length.
    func gzipped() -> RequestBody {
        RequestBody(length: nil, contentType: contentType, isReplayable: isReplayable) {
            DeflatingSource(base: try open(), stream: try ZStream(deflating: .gzip))
        }
    }
}

private struct ReportingSource: ChunkSource {
    /// A body in memory comes as one chunk, which would be one report.
    private static let step: Int = 256 << 10

    var base: any ChunkSource
    let meter: Locked<ProgressMeter>
    var position: Int64
    var held: Data = Data()

    mutating func next() async throws -> Data? {
        if held.isEmpty {
            guard let chunk = try await base.next() else { return nil }
            held = chunk
        }
        let piece: Data = held.prefix(Self.step)
        held = held.dropFirst(piece.count)
        position += Int64(piece.count)
        meter.withLock { $0.advance(by: piece.count, to: position) }
        return piece
    }
}

private struct DeflatingSource: ChunkSource {
    var base: (any ChunkSource)?
    let stream: ZStream
    var input: Data = Data()

    mutating func next() async throws -> Data? {
        while !stream.hasEnded {
            try Task.checkCancellation()
            if input.isEmpty {
                if let chunk = try await base?.next() { input = chunk } else { base = nil }
            }
            let output: Data = try stream.step(&input, limit: 64 << 10, flush: base == nil ? .finish : .none)
            if !output.isEmpty { return output }
        }
        return nil
    }
}
