import RunnelCore

/// The file that a position appends to. Other programs may append too, so nothing of theirs is ever cut from it.
struct OutputLog: Sendable {
    /// What must happen for a message to be in the file.
    struct Plan {
        /// What is to be appended.
        var missing: Data
        /// The file's size, at or after which that will land.
        var size: Int64
        /// Whether the saved record no longer describes the file, so that it must be saved before the write.
        var needsSave: Bool = false
    }

    /// A greeting may come before the messages that a power cut has left. After this many, none is expected any more.
    private static let missLimit: Int = 8

    private var followed: FollowedFile
    private var reader: File
    /// Bytes that may be messages of ours which the position does not count. Each next message is looked for there.
    private var unclaimed: Range<Int64>?
    private var misses: Int = 0
    /// Whether we have ever written a NUL, which could then not be told from the hole that a power cut leaves.
    private var hasNUL: Bool = false

    /// Opens and locks the file at `path`.
    init(path: String) throws {
        followed = try FollowedFile(path: path)
        reader = try File(path, .read)
        try followed.file.lock()
    }

    private var writer: File { followed.file }

    var isCatchingUp: Bool { unclaimed != nil }
    var end: Int64 { followed.end }

    func isFile(at path: String) -> Bool { followed.isFile(at: path) }

    func matches(_ output: PositionRecord.Output?) throws -> Bool { try output?.describes(reader) ?? false }

    func holds(_ bytes: Data, before end: Int64) throws -> Bool {
        try end >= bytes.count && reader.holds(bytes, at: end - Int64(bytes.count))
    }

    // MARK: Opening

    /// Carries on from `record`. Unless `isAccounted`, what follows its part of the file may be ours too.
    mutating func resume(from record: PositionRecord, isAccounted: Bool) throws {
        guard let saved = record.output else { return }
        followed.isMidLine = saved.isMidLine == true
        hasNUL = saved.hasNUL == true
        guard !isAccounted || saved.isCatchingUp == true, try matches(saved) else { return }
        let repair = LogRepair(reader: reader, writer: writer, start: saved.length)
        if record.hadOutputToItself { try repair.removeUnsaved(all: record.version == 2 && saved.length > 0) }
        if !isAccounted { try repair.removeHoles(onlyAtEnd: hasNUL) }
        let size = try reader.status().size
        followed.recount(size: size)
        if size > saved.length { unclaimed = saved.length..<size }
    }

    /// Completes the write of `bytes` that a kill has interrupted. It was to land at or after `start`.
    mutating func finishWrite(of bytes: Data, from start: Int64) throws {
        let size = try reader.status().size
        let firstLine = bytes.prefix { $0 != .lineFeed }.count + 1
        var missing = bytes
        if start < size, let place = try find(bytes.prefix(firstLine), in: start..<size) {
            let found = try reader.read(upTo: bytes.count, at: place)
            let common = zip(found, bytes).prefix(while: ==).count
            // If another program has written since, the line that was cut short is written anew.
            let wholeLines = bytes.prefix(common).lastIndex(of: .lineFeed).map { $0 + 1 - bytes.startIndex } ?? 0
            missing = bytes.dropFirst(common == found.count ? common : wholeLines)
            followed.isMidLine = common == found.count
        }
        if !missing.isEmpty { try followed.append(Array(missing)) }
        followed.isMidLine = bytes.last != .lineFeed
    }

    // MARK: Writing

    /// Follows a rotation or a truncation, and looks for `bytes` among what a power cut has left.
    mutating func prepare(for bytes: Data) throws -> Plan {
        var plan = Plan(missing: bytes, size: followed.sizeAtItsPath ?? -1)
        if let written = try claim(bytes) {
            plan.missing = bytes.dropFirst(written)
            plan.size = try reader.status().size
            return plan
        }
        if plan.size < 0 {
            try writer.sync()
            try followed.reopen()
            reader = try File(writer.path, .read)
            try writer.lock()
        }
        if plan.size < followed.end {
            plan.size = try reader.status().size
            followed.recount(size: plan.size)
            unclaimed = nil
            plan.needsSave = true
        }
        if !hasNUL, bytes.withUnsafeBytes({ $0.find(0, from: 0) < $0.count }) {
            (hasNUL, plan.needsSave) = (true, true)
        }
        if bytes.last == .lineFeed, followed.needsLineFeed(at: plan.size) { plan.missing = [.lineFeed] + bytes }
        return plan
    }

    /// A write that fails is taken back where possible.
    mutating func append(_ plan: Plan) throws {
        do {
            try followed.write(plan.missing)
        } catch {
            let written = (try? reader.read(upTo: plan.missing.count + 1, at: plan.size)) ?? Data()
            // It is not if another program has written too. The next run then looks for the message.
            let isRemoved = plan.missing.starts(with: written) && (try? writer.truncate(to: plan.size)) != nil
            if !isRemoved { unclaimed = unclaimed ?? plan.size..<plan.size }
            throw error
        }
    }

    /// Returns how many of `bytes` an earlier run has written already; `nil` if they are not in the file.
    private mutating func claim(_ bytes: Data) throws -> Int? {
        guard let range = unclaimed else { return nil }
        guard let place = try find(bytes, in: range) else {
            misses += 1
            if misses == Self.missLimit { unclaimed = nil }
            return nil
        }
        let end = place + Int64(bytes.count)
        misses = 0
        unclaimed = end < range.upperBound ? end..<range.upperBound : nil
        followed.isMidLine = bytes.last != .lineFeed
        return Int(min(end, try reader.status().size) - place)
    }

    /// The first place, at the start of `range` or of a line in it, that has `bytes`, or their start and then the file's end.
    private func find(_ bytes: Data, in range: Range<Int64>) throws -> Int64? {
        var offset = range.lowerBound
        var isLineStart = true
        while offset < range.upperBound {
            var rest = try reader.read(upTo: Int(min(range.upperBound - offset, 16 << 10)), at: offset)
            guard !rest.isEmpty else { return nil }
            while !rest.isEmpty {
                if isLineStart, zip(rest, bytes).allSatisfy(==),
                    bytes.starts(with: try reader.read(upTo: bytes.count, at: offset))
                {
                    return offset
                }
                let lineFeed = rest.firstIndex(of: .lineFeed)
                let length = lineFeed.map { $0 + 1 - rest.startIndex } ?? rest.count
                (isLineStart, rest) = (lineFeed != nil, rest.dropFirst(length))
                offset += Int64(length)
            }
        }
        return nil
    }

    // MARK: Saving

    func sync() throws { try writer.sync() }

    func describe() throws -> PositionRecord.Output {
        var output = try PositionRecord.Output(of: reader, length: unclaimed?.lowerBound ?? followed.end)
        output.isCatchingUp = isCatchingUp ? true : nil
        output.isMidLine = followed.isMidLine ? true : nil
        output.hasNUL = hasNUL ? true : nil
        return output
    }

    func unlock() { writer.unlock() }
}
