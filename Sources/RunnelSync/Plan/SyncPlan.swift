/// The size and the time of a file, which show a change without reading it.
struct FileStamp: Equatable, Sendable {
    let size: Int64
    /// In seconds since 1970.
    let modified: Double
}

extension FileStamp {
    init(_ status: FileStatus) { self.init(size: status.size, modified: status.modified.timeIntervalSince1970) }
}

/// What is known about one file: the listing, the record, and the disk.
struct SyncFacts: Sendable {
    /// A fact that costs a request or a pass over the file, and so is found only if the plan depends on it.
    enum Question: Error, Hashable {
        /// Whether the local file has these contents.
        case has(Fingerprint)
        /// Whether the server's file still has this version.
        case isOnServer(String)
    }

    let entry: SyncEntry
    var record: SyncRecord.Item?
    var local: FileStamp?
    var verifies: Bool = false
    var overwrites: Bool = false
    var answers: [Question: Bool] = [:]

    func answer(to question: Question) throws(Question) -> Bool {
        guard let answer = answers[question] else { throw question }
        return answer
    }

    /// Whether the source still has the version that was recorded.
    func isRecordCurrent() throws(Question) -> Bool {
        guard let recorded = record?.version else { return false }
        guard let listed = entry.version else { return try answer(to: .isOnServer(recorded)) }
        return listed == recorded
    }
}

/// What is to be done for one file. It is a pure function of the facts, so a dry run and a real one cannot disagree.
enum SyncPlan: Equatable, Sendable {
    /// The local file is the source's, and is recorded so.
    case keep(SyncRecord.Item)
    /// Fetch it. It may take the place of a local file that has this stamp, and one that equals it is kept.
    case fetch(replacing: FileStamp?)
    /// The local file is someone's work.
    case refuse

    /// Throws the question whose answer it needs next.
    init(_ facts: SyncFacts) throws(SyncFacts.Question) {
        self = try Self.plan(for: facts)
    }

    private static func plan(for facts: SyncFacts) throws(SyncFacts.Question) -> SyncPlan {
        guard let local = facts.local else { return .fetch(replacing: nil) }
        let entry = facts.entry
        if var record = facts.record, record.stamp.size == local.size {
            let isUntouched = record.stamp == local
            let isIntact = isUntouched && !facts.verifies ? true : try facts.answer(to: .has(record.fingerprint))
            record.stamp = local
            if isIntact { return try facts.isRecordCurrent() ? .keep(record) : .fetch(replacing: local) }
            // No edit leaves the time as it was, so the file has gone bad.
            if isUntouched { return .fetch(replacing: local) }
        }
        let hasSize = entry.size ?? local.size == local.size
        if hasSize, let hash = (entry.checksum ?? entry.likelyChecksum).map(Fingerprint.init),
            try facts.answer(to: .has(hash))
        {
            return .keep(
                SyncRecord.Item(
                    version: entry.checksum == nil ? entry.version : hash.text, stamp: local, fingerprint: hash))
        }
        if facts.overwrites { return .fetch(replacing: local) }
        guard hasSize, entry.checksum == nil, try !facts.isRecordCurrent() else { return .refuse }
        // Only the source's bytes can tell whether it differs.
        return .fetch(replacing: nil)
    }
}
