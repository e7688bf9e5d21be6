import RunnelCore

/// A position with its files: the record, its lock and the output. A copy is a snapshot that can be saved.
///
/// Opening it changes none of them, since it may turn out to be another feed's. `takeOver` does.
struct PositionFiles: Sendable {
    /// What the last run has left.
    private struct Leftovers {
        let record: PositionRecord
        /// Whether the record counts all that was written to the output.
        let isAccounted: Bool
        /// A write that a kill has interrupted, and that the record counts.
        var unfinished: PositionDraft?
    }

    private(set) var place: FeedPlace = FeedPlace()
    var identity: FeedIdentity?
    private(set) var log: OutputLog?
    private(set) var isTakenOver: Bool = false
    private(set) var moves: Int = 0

    private let path: String
    private let lock: File
    private let run: String = UUID().uuidString
    private var leftovers: Leftovers?
    private var draftHeader: PositionDraft.Header = PositionDraft.Header()

    /// Locks and reads the position at `path`.
    init(path: String, output: String?) throws {
        self.path = path
        lock = try File.locked(File.lockPath(for: path))
        do {
            let saved = try Self.load(path)
            log = try output.map(OutputLog.init)
            if let output, log?.isFile(at: path) == true {
                throw FileError(.unwritable, output, because: "the output and the position need a file each")
            }
            leftovers = try saved.map(leftovers(after:))
        } catch {
            unlock()
            throw error
        }
        place = leftovers?.record.place ?? place
        identity = leftovers?.record.identity
    }

    /// Deals with what a crash has left in the output, and saves the position as this run's.
    mutating func takeOver() throws {
        guard !isTakenOver else { return }
        if let leftovers {
            try log?.resume(from: leftovers.record, isAccounted: leftovers.isAccounted)
            if let write = leftovers.unfinished { try log?.finishWrite(of: write.bytes, from: write.start) }
        }
        leftovers = nil
        try save()
        isTakenOver = true
        guard let log else { return }
        try write(PositionDraft(record: record(), bytes: Data(), start: log.end, end: log.end))
    }

    // MARK: Moving

    mutating func move(to newPlace: FeedPlace) {
        place = newPlace
        moves += 1
    }

    mutating func prepare(toAppend bytes: Data) throws -> OutputLog.Plan {
        guard let plan = try log?.prepare(for: bytes) else {
            throw FileError(.unwritable, path, because: "the position has no output file")
        }
        return plan
    }

    /// Writes to the output and moves, so that a kill leaves both or neither.
    mutating func append(_ plan: OutputLog.Plan, movingTo newPlace: FeedPlace) throws {
        var after = self
        after.move(to: newPlace)
        if !plan.missing.isEmpty {
            try write(PositionDraft(record: after.record(), bytes: plan.missing, start: plan.size))
            try log?.append(plan)
        }
        move(to: newPlace)
        if !plan.missing.isEmpty, let log { try draftHeader.markWritten(endingAt: log.end, in: lock) }
    }

    // MARK: Saving

    /// The output goes to disk first, so the record never claims bytes that are not there.
    func save(isLast: Bool = false) throws {
        try log?.sync()
        var record = try record()
        if isLast { (record.run, record.moves) = (nil, nil) }
        try record.save(to: path)
    }

    /// The draft of a run that was killed stays until the position has been taken over.
    func unlock() {
        log?.unlock()
        if isTakenOver || (try? lock.status().size) == 0 { lock.removeAndUnlock() } else { lock.unlock() }
    }

    private func record() throws -> PositionRecord {
        var record = PositionRecord(place, of: identity)
        record.output = try log?.describe()
        if log != nil { (record.run, record.moves) = (run, moves) }
        return record
    }

    private mutating func write(_ draft: PositionDraft) throws {
        draftHeader = try draft.write(to: lock, after: draftHeader)
    }

    // MARK: Opening

    private func leftovers(after saved: PositionRecord) throws -> Leftovers {
        guard let draft = try PositionDraft.read(from: lock, continuing: saved) else {
            let latest = try PositionDraft.readVersion2(from: lock, continuing: saved) ?? saved
            return Leftovers(record: latest, isAccounted: !saved.hasCrashed)
        }
        guard draft.record.moves ?? 0 > saved.moves ?? 0 else { return Leftovers(record: saved, isAccounted: true) }
        guard let end = draft.end else {
            return log == nil
                ? Leftovers(record: saved, isAccounted: false)
                : Leftovers(record: draft.record, isAccounted: true, unfinished: draft)
        }
        // A file that has what was saved but not what came later has lost that. Any other has been rotated.
        if let log, saved.output?.length != 0, try log.matches(saved.output), try !log.holds(draft.bytes, before: end) {
            return Leftovers(record: saved, isAccounted: false)
        }
        var record = draft.record
        record.output?.isMidLine = draft.bytes.last != .lineFeed
        return Leftovers(record: record, isAccounted: true)
    }

    private static func load(_ path: String) throws -> PositionRecord? {
        switch try PositionRecord.load(from: path) {
        case .missing: return nil
        case .found(let record): return record
        // Starting over would repeat the whole feed, and the path may be some other file of the user's.
        case .damaged:
            throw FileError(.unreadable, path, because: "it is not a saved position; remove it to start over")
        }
    }
}
