import RunnelCore

/// A position with its files: the record, its lock and the output. A copy is a snapshot that can be saved.
struct PositionFiles: Sendable {
    var place: FeedPlace
    var feed: String?
    var log: OutputLog?

    private let path: String
    private let lock: File
    /// Set if other programs may append to the output.
    private let run: String?

    /// Locks and reads the position at `path`, deals with what a crash has left in the output, and saves it anew.
    init(path: String, output: String?, isOutputShared: Bool, firstEventID: String) throws {
        self.path = path
        run = isOutputShared ? UUID().uuidString : nil
        lock = try File.locked(File.lockPath(for: path))
        place = FeedPlace(position: firstEventID)
        do {
            let saved = try Self.load(path)
            log = try output.map(OutputLog.init)
            if let output, log?.isFile(at: path) == true {
                throw FileError(.unwritable, output, because: "the output and the position need a file each")
            }
            if let saved { try restore(try latest(since: saved)) }
            try save()
        } catch {
            unlock()
            throw error
        }
    }

    /// The output goes to disk first, so the record never claims bytes that are not there.
    func save() throws {
        try log?.sync()
        try record().save(to: path)
    }

    /// Saves for the last time. The output needs no description unless it holds something of ours past the position.
    func saveAtEnd() throws {
        guard log?.isTorn != true, log?.isCatchingUp != true else { return try save() }
        try log?.sync()
        var last = try record()
        last.output = nil
        last.run = nil
        try last.save(to: path)
    }

    func saveDraft() throws {
        if run != nil { try PositionDraft.write(try record(), to: lock) }
    }

    func unlock() {
        log?.unlock()
        lock.removeAndUnlock()
    }

    private func record() throws -> PositionRecord {
        var record = PositionRecord(place)
        record.feed = feed
        record.output = try log?.describe()
        record.run = run
        return record
    }

    /// The draft is later than the record, but is of no use if the output has lost what came between the two.
    private func latest(since saved: PositionRecord) throws -> PositionRecord {
        guard let draft = try PositionDraft.read(from: lock, continuing: saved) else { return saved }
        guard let log else { return draft }
        return try log.matches(saved) && !log.matches(draft) ? saved : draft
    }

    private mutating func restore(_ record: PositionRecord) throws {
        if !record.lastEventID.isEmpty || place.position.isEmpty { place = record.place }
        feed = record.feed
        try log?.recover(from: record, isShared: run != nil)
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
