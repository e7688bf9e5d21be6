import RunnelCore

/// The file that a position appends to, and how much of it belongs to that position.
struct OutputLog: Sendable {
    /// How far past `length` a message is looked for while catching up, since others' lines may come before it.
    private static let searchLimit: (bytes: Int, lines: Int) = (64 << 10, 100)

    private let followed: FollowedFile
    private let reader: File
    private var length: Int64
    private var opening: PositionRecord.Opening?
    /// Whether a crash has left bytes past `length` that may be ours. They are compared with the next writes.
    private(set) var isCatchingUp: Bool = false
    /// Whether a failed write may have left part of itself past `length`.
    private(set) var isTorn: Bool = false

    /// Opens and locks the file at `path`, all of which counts as written.
    init(path: String) throws {
        followed = try FollowedFile(path: path)
        reader = try File(path, .read)
        try followed.file.lock()
        length = try followed.file.status().size
    }

    private var writer: File { followed.file }

    func isFile(at path: String) -> Bool { followed.isFile(at: path) }

    // MARK: After a crash

    /// Whether the file still starts with what `record` says of it.
    func matches(_ record: PositionRecord) throws -> Bool { try record.output?.describes(reader) ?? false }

    /// Deals with what a crash has left past `record`. It is cut off only if nothing else writes to the file.
    mutating func recover(from record: PositionRecord, isShared: Bool) throws {
        guard let saved = record.output else { return }
        let wasShared = record.run != nil
        // Comparing harms no file, so one that was empty needs no proof that it is the same.
        guard try matches(record) || (wasShared && saved.length == 0) else { return }
        if !wasShared { try writer.truncate(to: isShared ? endOfLastLine(after: saved.length) : saved.length) }
        length = saved.length
        isCatchingUp = try writer.status().size > length
    }

    /// Whole lines may be another program's. A last one without its ending is a write of ours that was cut short.
    private func endOfLastLine(after start: Int64) throws -> Int64 {
        let offset = max(start, length - Int64(Self.searchLimit.bytes))
        let tail = try reader.read(upTo: Int(length - offset), at: offset)
        guard let lineFeed = tail.lastIndex(of: .lineFeed) else { return offset == start ? start : length }
        return offset + Int64(lineFeed - tail.startIndex + 1)
    }

    /// Returns how many of `bytes` a run that crashed has written already; `nil` if they are not in the file.
    private mutating func findWritten(_ bytes: Data) throws -> Int? {
        if try reader.read(upTo: bytes.count, at: length) == bytes { return bytes.count }
        let limit = bytes.count + Self.searchLimit.bytes
        let tail = try reader.read(upTo: limit, at: length)
        var rest = tail[...]
        for _ in 0...Self.searchLimit.lines where !rest.isEmpty {
            let common = min(rest.count, bytes.count)
            let isCutByLimit = common < bytes.count && tail.count == limit
            if !isCutByLimit, rest.prefix(common) == bytes.prefix(common) {
                length += Int64(tail.count - rest.count)
                return common
            }
            rest = rest.drop { $0 != .lineFeed }.dropFirst()
        }
        return nil
    }

    // MARK: Writing

    /// What must happen for some bytes to be in the file.
    struct Plan {
        /// How many of them are there already.
        var written = 0
        /// Whether the record no longer describes the file, so that it must be saved before the write.
        var needsSave: Bool = false
    }

    /// Follows a rotation, a truncation or another program's lines, and looks for `bytes` among what a crash has left.
    mutating func prepare(for bytes: Data) throws -> Plan {
        var plan = Plan()
        let size = followed.sizeAtItsPath
        if isCatchingUp, let written = try findWritten(bytes) {
            plan.written = written
        } else if size == nil {
            try writer.sync()
            self = try OutputLog(path: writer.path)
            plan.needsSave = true
        } else if isCatchingUp || size != length {
            if isCatchingUp, bytes.last == .lineFeed { try endLastLine() }
            isCatchingUp = false
            length = try writer.status().size
            plan.needsSave = true
        }
        if length == 0 {
            // An empty file has no tail to be known by.
            opening = PositionRecord.Opening(of: bytes)
            plan.needsSave = true
        }
        return plan
    }

    /// Appends what `plan` says is missing of `bytes`. A write that fails is taken back where possible.
    mutating func append(_ bytes: Data, by plan: Plan) throws {
        do {
            try writer.write(bytes.dropFirst(plan.written))
        } catch {
            isTorn = (try? removeStart(of: bytes)) != true
            throw error
        }
        length += Int64(bytes.count)
        if isCatchingUp { isCatchingUp = try writer.status().size > length }
    }

    /// Returns `false` if the file's end is not just the start of `bytes`, since another program has written too.
    private func removeStart(of bytes: Data) throws -> Bool {
        guard bytes.starts(with: try reader.read(upTo: bytes.count + 1, at: length)) else { return false }
        try writer.truncate(to: length)
        return true
    }

    /// A line that a crash has cut short must not run into the next message.
    private func endLastLine() throws {
        let size = try writer.status().size
        if size > 0, try reader.read(upTo: 1, at: size - 1).first != .lineFeed { try writer.write([UInt8.lineFeed]) }
    }

    // MARK: Saving

    func sync() throws { try writer.sync() }

    func describe() throws -> PositionRecord.Output { try .init(of: reader, length: length, opening: opening) }

    func unlock() { writer.unlock() }
}
