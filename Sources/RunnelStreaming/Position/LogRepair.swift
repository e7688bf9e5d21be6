import RunnelCore

/// Removes what a crash has spoilt of a log, past the part that the saved position accounts for.
struct LogRepair {
    /// A hole that a power cut leaves in the middle of a file ends with a page.
    private static let pageSize: Int64 = 4096

    let reader: File
    let writer: File
    let start: Int64

    /// For a log of an earlier release that had no other writer. Without `all`, only a last line without its ending goes.
    func removeUnsaved(all: Bool) throws {
        try writer.truncate(to: all ? start : end(ofLast: { $0 == .lineFeed }, before: reader.status().size))
    }

    /// A file may grow on disk before its bytes get there, and then reads as NULs. They go, with the lines that they break.
    func removeHoles(onlyAtEnd: Bool) throws {
        let size = try reader.status().size
        guard !onlyAtEnd else { return try writer.truncate(to: end(ofLast: { $0 != 0 }, before: size)) }
        var hole = start
        var isFound = false
        _ = try reader.scan(start..<size) { bytes in
            guard !isFound else { return }
            let count = bytes.find(0, from: 0)
            isFound = count < bytes.count
            hole += Int64(count)
        }
        guard isFound else { return }
        let start = try end(ofLast: { $0 == .lineFeed }, before: hole)
        var kept = try wholeLines(in: hole..<size)
        // Another program may have appended while that was read.
        kept += try reader.read(upTo: Int(max(0, reader.status().size - size)), at: size)
        try writer.truncate(to: start)
        try writer.write(kept)
    }

    /// What another program has appended after the restart begins right at the end of a hole.
    private func wholeLines(in range: Range<Int64>) throws -> [UInt8] {
        var kept: [UInt8] = []
        var (offset, lineStart, isBroken) = (range.lowerBound, 0, false)
        _ = try reader.scan(range) { bytes in
            for byte in bytes {
                offset += 1
                if byte == 0 {
                    kept.removeLast(kept.count - lineStart)
                    isBroken = offset.isMultiple(of: Self.pageSize)
                } else if !isBroken {
                    kept.append(byte)
                }
                if byte == .lineFeed { (lineStart, isBroken) = (kept.count, false) }
            }
        }
        return kept
    }

    /// The offset after the last byte that matches, from `start` up to `limit`; `start` if there is none.
    private func end(ofLast matches: (UInt8) -> Bool, before limit: Int64) throws -> Int64 {
        var end = limit
        while end > start {
            let offset = max(start, end - (64 << 10))
            let bytes = try reader.read(upTo: Int(end - offset), at: offset)
            if let index = bytes.lastIndex(where: matches) { return offset + Int64(index - bytes.startIndex) + 1 }
            end = offset
        }
        return start
    }
}
