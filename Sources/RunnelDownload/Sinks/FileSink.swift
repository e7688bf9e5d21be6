import RunnelCore

/// `NAME.part` and its journal, locked from the first look to the final rename.
///
/// The journal never claims bytes that are not on disk: the data is synced before the journal is replaced, and the
/// journal is emptied before any byte that it describes changes. It is there before the first byte, so a `NAME.part`
/// without one is another program's.
final class FileSink: DownloadSink {
    private struct State {
        var contents: SinkContents = SinkContents()
        var failedChecksum: String?
        var mark: TruncationMark?
        var taken: Journal.Taken?
        var verifiedForm: FileForm?
    }

    let file: File
    let window: Int64? = nil

    private let place: FilePlace
    private let checksum: Checksum?
    private let state: Locked<State> = Locked(State())
    private let spans: SpanRecorder = SpanRecorder()
    private let verifier: Locked<Verifier?> = Locked(nil)
    private let willChange: @Sendable (DiskChange) throws -> Void
    private let saveJournal: @Sendable () throws -> Void
    private let checkpointer: Checkpointer

    convenience init(at place: FilePlace, checksum: Checksum?, context: DownloadContext) throws {
        let folder = File.folder(of: place.path)
        if FileStatus(path: folder)?.isDirectory != true { try File.makeFolder(folder) }
        self.init(at: place, file: try File.locked(place.working.partial), checksum: checksum, context: context)
    }

    private init(at place: FilePlace, file: File, checksum: Checksum?, context: DownloadContext) {
        self.place = place
        self.file = file
        self.checksum = checksum
        willChange = context.options.tuning.willChangeDisk
        saveJournal = { [state, spans, willChange] in
            // First, so that what is said of the bytes is no older than they are.
            let ranges = spans.current
            let snapshot = state.current
            guard let provenance = snapshot.contents.provenance else { return }
            let journal = Journal(
                provenance, ranges: ranges, failedChecksum: snapshot.failedChecksum, taken: snapshot.taken)
            guard try file.isAtItsPath() else { throw FileError.changedByOthers(file.path) }
            try willChange(.sync)
            try file.sync()
            try willChange(.saveJournal)
            try journal.save(to: place.working.journal)
        }
        checkpointer = Checkpointer(clock: context.clock, save: saveJournal)
    }

    var contents: SinkContents { state.withLock { $0.contents } }
    /// The form that has the caller's checksum, once that has been verified.
    var verifiedForm: FileForm? { state.withLock { $0.verifiedForm } }

    private var destination: String { place.path }
    private var journalPath: String { place.working.journal }

    // MARK: Opening

    /// The first release kept a link's partial file beside the link, and not beside its target.
    static func movePartialFile(fromLinkOf place: FilePlace) throws {
        let old = WorkingFiles(for: place.givenPath)
        guard FileStatus(path: old.journal) != nil, FileStatus(path: place.working.partial) == nil else { return }
        let file = try File.locked(old.partial)
        defer { file.unlock() }
        try File.move(old.journal, to: place.working.journal)
        try File.move(file.path, to: place.working.partial)
    }

    /// Takes up what an earlier run left. Returns why it cannot be used, if it cannot.
    func recover(willVerify: () -> Void) throws -> String? {
        let journal: Journal
        switch try Journal.load(from: journalPath) {
        case .found(let found) where found.isSound: journal = found
        case .missing: return try file.status().size > 0 ? "The partial file has no journal." : nil
        case .found, .damaged: return "The journal is damaged."
        }
        state.withLock { $0.taken = journal.taken }
        guard !journal.held.isEmpty else { return nil }
        willVerify()
        let mark = try TruncationMark(in: file, holding: journal.held)
        if let staleness = try journal.staleness(of: file, under: checksum) { return staleness }
        let contents = SinkContents(provenance: journal.provenance, held: journal.held)
        state.replace(
            with: State(contents: contents, failedChecksum: journal.failedChecksum, mark: mark, taken: journal.taken))
        spans.reset(to: journal.ranges)
        return nil
    }

    /// Moves `NAME` to `NAME.part`, as the start of a version. The result takes the place of this object.
    func takeUpDestination(as provenance: Provenance, context: DownloadContext) throws -> FileSink {
        let found = try File.locked(destination)
        let status = try found.status()
        guard let value = try found.checksumCancellably(of: 0..<status.size) else {
            throw FileError.changedByOthers(destination)
        }
        let contents = SinkContents(provenance: provenance, held: ByteRanges([0..<status.size]))
        let span = Journal.Span(start: 0, end: status.size, crc32: value)
        let taken = Journal.Taken(size: status.size, modified: status.modified.timeIntervalSince1970)
        let sink = FileSink(at: place, file: try found.duplicate(as: file.path), checksum: checksum, context: context)
        sink.state.replace(
            with: State(contents: contents, mark: try TruncationMark(in: found, holding: contents.held), taken: taken))
        sink.spans.reset(to: [span])
        try sink.checkRoom(for: provenance.version.size)
        // The journal comes first, since a `NAME.part` that it does not vouch for would be dropped.
        try found.sync()
        try willChange(.saveJournal)
        try Journal(provenance, ranges: [span], taken: taken).save(to: journalPath)
        try File.move(destination, to: file.path)
        return sink
    }

    // MARK: Filling

    func begin(_ provenance: Provenance) throws {
        try checkRoom(for: provenance.version.size)
        try empty(as: provenance)
    }

    /// What is said here reaches the journal no later than the bytes that follow it.
    func describe(_ provenance: Provenance) throws {
        let knewSize = contents.provenance?.version.size != nil
        state.withLock { $0.contents.provenance = provenance }
        if !knewSize { try checkRoom(for: provenance.version.size) }
    }

    func write(_ bytes: Data, at offset: Int64) throws {
        let span = offset..<offset + Int64(bytes.count)
        try willChange(.write(span))
        try file.write(bytes, at: offset)
        // After the write, so that no truncation can fall between the check and the next mark.
        var mark = state.withLock { $0.mark }
        try mark?.check(in: file)
        if offset > mark?.offset ?? -1 { mark = TruncationMark(in: bytes, at: offset) ?? mark }
        spans.record(bytes, at: offset)
        state.withLock { state in
            state.contents.held.insert(span)
            state.mark = mark
        }
        try checkpointer.noteChange()
        try currentVerifier()?.catchUp()
    }

    func matches(_ bytes: Data, at offset: Int64) throws -> Bool { try file.holds(bytes, at: offset) }

    func waitForRoom(at position: Int64) -> Int64 { .max }

    func verify(willHash: () -> Void) async throws {
        guard let current = try currentVerifier() else { return }
        verifier.replace(with: nil)
        willHash()
        do {
            let form = try await current.finish()
            state.withLock { $0.verifiedForm = form }
        } catch let error as ChecksumError {
            state.withLock { $0.failedChecksum = checksum?.description }
            throw error
        }
    }

    // MARK: Closing

    /// Decodes the whole file into a draft. Bytes that do not decode are dropped, since no later run could use them.
    func decode(_ coding: ContentCoding) throws -> File {
        var decoder = try coding.makeDecoder()
        let draft = try File.locked(place.working.draft)
        do {
            try draft.truncate(to: 0)
            _ = try file.scan(0..<contents.held.prefixLength) { bytes in
                try decoder.decode(Data(bytes)) { chunk in
                    try Task.checkCancellation()
                    try draft.write(chunk)
                }
            }
            try decoder.finish()
            return draft
        } catch {
            draft.removeAndUnlock()
            guard let fault = error as? HTTPError, let provenance = contents.provenance else { throw error }
            try empty(as: provenance)
            // Even data that ends too soon has arrived in full.
            throw HTTPError.protocolViolation(fault.reason)
        }
    }

    /// Gives `whole`, which is this file or its decoded form, the destination's name. Returns its size.
    func finish(as whole: File, overwriting: Bool) throws -> Int64 {
        try checkpointer.stop()
        let last = state.current
        let heldSize = last.contents.held.prefixLength
        // An earlier run may have written past what its journal claimed.
        if try file.status().size > heldSize { try file.truncate(to: heldSize) }
        let replaced = FileStatus(path: destination)
        let isSuperseded = replaced.map { last.taken?.describes(.init(size: $0.size, modified: $0.modified)) == true }
        guard overwriting || isSuperseded != false else { throw FileError.different(destination) }
        if let replaced { try? whole.setPermissions(replaced.permissions) }
        if let date = last.contents.provenance?.version.modificationDate { try? whole.setModified(date) }
        try willChange(.sync)
        try whole.sync()
        try last.mark?.check(in: file)
        guard try file.status().size == heldSize, try file.isAtItsPath(), try whole.isAtItsPath() else {
            throw FileError.changedByOthers(file.path)
        }
        try willChange(.rename)
        try File.move(whole.path, to: destination)
        state.replace(with: State())
        if whole !== file { _ = try? File.remove(file.path) }
        // The file is whole and has its name; a journal that stays behind is only litter.
        try? removeJournal()
        File.syncFolder(of: destination)
        return try whole.status().size
    }

    /// Leaves what a later run can carry on from, or nothing if there is nothing worth keeping.
    func close(keepingBytes: Bool) {
        defer { file.unlock() }
        verifier.replace(with: nil)?.stop()
        // The failure that ended the download is the one to report. At worst the journal stays a moment behind.
        try? {
            try checkpointer.stop()
            guard try file.isAtItsPath() else { return }
            if try keepingBytes && file.status().size > 0 { return try saveJournal() }
            if let provenance = contents.provenance, try file.status().size > 0 { try empty(as: provenance) }
            try removeJournal()
            try File.remove(file.path)
        }()
    }

    // MARK: Steps

    private func empty(as provenance: Provenance) throws {
        verifier.replace(with: nil)?.stop()
        try checkpointer.exclusively {
            let taken = try giveBackTakenFile()
            state.replace(with: State(contents: SinkContents(provenance: provenance), taken: taken))
            spans.reset(to: [])
            try willChange(.saveJournal)
            // A first journal claims nothing, so it need not wait for the disk.
            let journal = Journal(provenance, taken: taken)
            try FileStatus(linkAt: journalPath) == nil ? journal.create(at: journalPath) : journal.save(to: journalPath)
            guard try file.status().size > 0 else { return }
            try willChange(.truncate)
            try file.truncate(to: 0)
        }
    }

    /// Another program's partial file is not lost before a good file takes its place. Its bytes are still our first.
    private func giveBackTakenFile() throws -> Journal.Taken? {
        guard var taken = state.current.taken, !taken.isGivenBack else { return state.current.taken }
        if FileStatus(linkAt: destination) == nil {
            let draft = try Draft(replacing: destination)
            guard try file.scan(0..<taken.size, { try draft.file.write($0) }) else { return nil }
            try? draft.file.setModified(Date(timeIntervalSince1970: taken.modified))
            try draft.commit()
        }
        taken.isGivenBack = true
        return taken
    }

    private func removeJournal() throws {
        try willChange(.removeJournal)
        try File.removeReplaceable(journalPath)
    }

    /// What hashes the file; `nil` if there is no hash to expect. A server may offer one only in a later reply.
    private func currentVerifier() throws -> Verifier? {
        try verifier.withLock { verifier in
            if verifier == nil, let expected = ExpectedHash(given: checksum, for: contents.provenance?.version) {
                verifier = try Verifier(
                    expected, coding: contents.provenance?.version.coding ?? ContentCoding(), file: file,
                    path: destination
                ) { [state] in
                    state.withLock { $0.contents.held.prefixLength }
                }
            }
            return verifier
        }
    }

    /// Fails now, instead of after most of the transfer. The room that this file takes counts as free.
    private func checkRoom(for size: Int64?) throws {
        guard let size, let room = try file.freeSpace.map({ $0 + (try file.status().allocatedSize) }), room < size
        else { return }
        throw FileError(
            .unwritable, file.path, because: "it needs \(size.asSize), and the disk has room for \(room.asSize)")
    }
}
