import RunnelCore

/// Cuts bytes into lines at CR, LF and CRLF, and drops a byte order mark at the very start.
///
/// A line that lies within one chunk is lent out in place; only one that spans chunks is copied.
struct LineSplitter: Sendable {
    struct TooLong: Error {}

    private let limit: Int
    private var pending: [UInt8] = []
    private var isFirstLine: Bool = true
    /// The last chunk ended in CR, so an LF at the start of the next belongs to it.
    private var skipsLineFeed: Bool = false

    init(limit: Int) { self.limit = min(max(limit, 0), .max / 2) }

    /// The start of a line whose end has not come.
    var unfinished: ArraySlice<UInt8> { pending.dropFirst(markLength(of: pending)) }

    mutating func split(_ chunk: UnsafeRawBufferPointer, _ emit: (UnsafeRawBufferPointer) throws -> Void) throws {
        guard !chunk.isEmpty else { return }
        var start = skipsLineFeed && chunk[0] == .lineFeed ? 1 : 0
        // Each search is remembered until it is passed, so no byte is scanned twice for the same ending.
        var lineFeed = -1
        var carriageReturn = -1
        while start < chunk.count {
            if lineFeed < start { lineFeed = chunk[start] == .lineFeed ? start : chunk.find(.lineFeed, from: start) }
            if carriageReturn < start { carriageReturn = chunk.find(.carriageReturn, from: start) }
            let end = min(lineFeed, carriageReturn)
            let piece = chunk.part(start, end)
            guard pending.count + piece.count <= limit + (isFirstLine ? byteOrderMark.count : 0) else {
                throw TooLong()
            }
            if end == chunk.count {
                pending.append(contentsOf: piece)
            } else if pending.isEmpty, !isFirstLine {
                try emit(piece)
            } else {
                pending.append(contentsOf: piece)
                try flush(emit)
            }
            start = end + (end == carriageReturn && lineFeed == end + 1 ? 2 : 1)
        }
        skipsLineFeed = chunk.last == .carriageReturn
    }

    /// Emits what is pending as a line.
    mutating func flush(_ emit: (UnsafeRawBufferPointer) throws -> Void) throws {
        guard unfinished.count <= limit else { throw TooLong() }
        try unfinished.withUnsafeBytes(emit)
        // The first line always comes this way, but most streams never cut another.
        if isFirstLine { pending = [] } else { pending.recycle() }
        isFirstLine = false
    }

    private func markLength(of line: [UInt8]) -> Int {
        isFirstLine && line.starts(with: byteOrderMark) ? byteOrderMark.count : 0
    }
}

extension [UInt8] {
    /// Empties a buffer, keeping its storage unless one large item made it grow.
    mutating func recycle() { removeAll(keepingCapacity: capacity <= 64 << 10) }
}
