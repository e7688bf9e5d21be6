import RunnelCore

/// Puts chunks in order, and keeps them until they are taken.
struct ReorderBuffer {
    /// A shorter chunk is extended by the next, so that a server that trickles bytes costs no more than their size.
    private static let shortChunk: Int = 64 << 10
    private static let keptLength: Int = Int(OverlapCheck.length)

    /// The number of bytes that have been taken, and that have been put in order.
    private(set) var takenCount: Int64 = 0
    private(set) var orderedCount: Int64 = 0
    /// The first bytes, which stay after they have been taken.
    private var head: Data = Data()

    /// The bytes that end at `orderedCount`, which stay too.
    private var tail: Data = Data()
    private var ready: [Data] = []
    /// The chunks that follow a gap, by where they start.
    private var early: [Int64: Data] = [:]
    /// The starts of the short ones among those, by where they end.
    private var shortStarts: [Int64: Int64] = [:]

    /// Adds bytes that it has not had. Returns the chunks that this puts in order.
    mutating func insert(_ chunk: Data, at offset: Int64) -> [Data] {
        guard offset == orderedCount else {
            let start = shortStarts.removeValue(forKey: offset) ?? offset
            if start == offset { early[start] = chunk } else { early[start]?.append(chunk) }
            let end = offset + Int64(chunk.count)
            if end - start < Self.shortChunk { shortStarts[end] = start }
            return []
        }
        var ordered = [chunk]
        append(chunk)
        while let next = early.removeValue(forKey: orderedCount) {
            ordered.append(next)
            append(next)
            shortStarts[orderedCount] = nil
        }
        return ordered
    }

    /// The next bytes before `limit`, if any are in order.
    mutating func take(before limit: Int64) -> Data? {
        guard limit > takenCount, let first = ready.first else { return nil }
        let chunk = first.prefix(Int(clamping: limit - takenCount))
        if chunk.count == first.count { ready.removeFirst() } else { ready[0] = first.dropFirst(chunk.count) }
        takenCount += Int64(chunk.count)
        return chunk
    }

    /// Whether `bytes` agree with the head, the tail and the chunks that follow a gap. The rest is gone, and is taken to agree.
    func matches(_ bytes: Data, at offset: Int64) -> Bool {
        func agrees(with kept: Data, at start: Int64) -> Bool {
            let shared = (offset..<offset + Int64(bytes.count)).clamped(to: start..<start + Int64(kept.count))
            return shared.isEmpty || kept.part(shared, at: start) == bytes.part(shared, at: offset)
        }
        return agrees(with: head, at: 0) && agrees(with: tail, at: orderedCount - Int64(tail.count))
            && early.allSatisfy { agrees(with: $1, at: $0) }
    }

    private mutating func append(_ chunk: Data) {
        orderedCount += Int64(chunk.count)
        if ready.last?.count ?? .max < Self.shortChunk, chunk.count < Self.shortChunk {
            ready[ready.count - 1].append(chunk)
        } else {
            ready.append(chunk)
        }
        if head.count < Self.keptLength { head.append(chunk.prefix(Self.keptLength - head.count)) }
        guard chunk.count < Self.keptLength else { return tail = chunk.suffix(Self.keptLength) }
        if tail.count > 2 * Self.keptLength { tail = Data(tail.suffix(Self.keptLength)) }
        tail.append(chunk)
    }
}
