import RunnelCore

/// Hands a download's bytes to one reader, in order and once each, holding no more than its window.
///
/// Where a hash is expected, the last bytes are held back until it has matched. So the reader of a wrong file sees it
/// cut short, and cannot take it for a whole one.
final class OrderedSink: DownloadSink {
    private static let heldBackLength: Int64 = 64 << 10

    private struct State {
        var contents: SinkContents = SinkContents()
        var buffer: ReorderBuffer = ReorderBuffer()
        var isHoldingBack: Bool = false
        var end: Result<Void, any Error>?

        /// The reader may have the bytes before this position.
        var readLimit: Int64 {
            guard isHoldingBack else { return buffer.orderedCount }
            let size = contents.provenance?.version.size ?? buffer.orderedCount
            return min(buffer.orderedCount, size - heldBackLength)
        }

        var hasBytesToRead: Bool { readLimit > buffer.takenCount }
    }

    let window: Int64?

    private let name: String
    private let checksum: Checksum?
    private let state: Condition<State> = Condition(State())
    private let hasher = Locked<FileHasher?>(nil)

    /// `name` is what an error calls the file.
    init(name: String, checksum: Checksum?, window: Int64) {
        self.name = name
        self.checksum = checksum
        self.window = window
    }

    var contents: SinkContents { state.read { $0.contents } }

    // MARK: The download's side

    /// The machine asks for this only while nothing is held.
    func begin(_ provenance: Provenance) throws {
        let expected = ExpectedHash(given: checksum, for: provenance.version)
        hasher.replace(with: try expected.map { try FileHasher($0, coding: provenance.version.coding) })
        state.update { state in
            state.contents.provenance = provenance
            state.isHoldingBack = expected != nil
        }
    }

    func describe(_ provenance: Provenance) { state.update { $0.contents.provenance = provenance } }

    func write(_ bytes: Data, at offset: Int64) throws {
        let ordered = state.update { state in
            state.contents.held.insert(offset..<offset + Int64(bytes.count))
            return state.buffer.insert(bytes, at: offset)
        }
        try hasher.withLock { hasher in
            for chunk in ordered { try hasher?.update(chunk) }
        }
    }

    func matches(_ bytes: Data, at offset: Int64) -> Bool { state.read { $0.buffer.matches(bytes, at: offset) } }

    func waitForRoom(at position: Int64) async throws -> Int64 {
        let window = window ?? 0
        try await state.wait { $0.buffer.takenCount + window > position }
        return state.read { $0.buffer.takenCount + window }
    }

    func verify(willHash: () -> Void) throws {
        try hasher.replace(with: nil)?.finish(of: name)
        state.update { $0.isHoldingBack = false }
    }

    func waitUntilRead() async throws { try await state.wait { !$0.hasBytesToRead } }

    /// Says how the bytes end, once those that are in order have been read.
    func finish(with result: Result<Void, any Error>) { state.update { $0.end = result } }

    // MARK: The reader's side

    func next() async throws -> Data? {
        while true {
            try await state.wait { $0.hasBytesToRead || $0.end != nil }
            let (chunk, end) = state.update { ($0.buffer.take(before: $0.readLimit), $0.end) }
            // Callers expect to find a chunk's first byte at index 0.
            if let chunk { return chunk.startIndex == 0 ? chunk : Data(chunk) }
            guard let end else { continue }
            try end.get()
            return nil
        }
    }
}
