import RunnelCore

/// `NAME.part` and its journal, locked from the first look to the final rename.
///
/// The journal never claims bytes that are not on disk: the data is synced before the journal is replaced, and the
/// journal is emptied before any byte that it describes changes. It is there before the first byte, so a `NAME.part`
/// without one is another program's.
final class FileSink: DownloadSink {
    /// The longest ending that a name gets, which is that of the journal's draft.
    static let suffixLength: Int = File.draftPath(for: journalPath(for: "")).utf8.count
    /// How much is verified between two looks at cancellation.
    private static let verifyStep: Int64 = 64 << 20

    private struct State {
        var contents: SinkContents = SinkContents()
        var failedChecksum: String?
        var mark: TruncationMark?
    }

    let file: File
    let window: Int64? = nil

    private let destination: String
    private let journalPath: String
    private let checksum: Checksum?
    private let state: Locked<State> = Locked(State())
    private let spans: SpanRecorder = SpanRecorder()
    private let verifier: Locked<Verifier?> = Locked(nil)
    private let willChange: @Sendable (DiskChange) throws -> Void
    private let saveJournal: @Sendable () throws -> Void
    private let checkpointer: Checkpointer

    convenience init(destination: String, checksum: Checksum?, context: DownloadContext) throws {
        try FileName.checkLength(of: destination)
        if FileStatus(path: File.folder(of: destination))?.isDirectory != true {
            try File.makeFolder(File.folder(of: destination))
        }
        let file = try File.locked(Self.path(for: destination))
        self.init(destination: destination, file: file, checksum: checksum, context: context)
    }

    private init(destination: String, file: File, checksum: Checksum?, context: DownloadContext) {
        self.destination = destination
        self.file = file
        self.checksum = checksum
        willChange = context.options.tuning.willChangeDisk
        journalPath = Self.journalPath(for: destination)
        saveJournal = { [state, spans, journalPath, willChange] in
            // First, so that what is said of the bytes is no older than they are.
            let ranges = spans.current
            let snapshot = state.current
            guard let provenance = snapshot.contents.provenance else { return }
            let journal = Journal(provenance, ranges: ranges, failedChecksum: snapshot.failedChecksum)
            guard try file.isAtItsPath() else { throw FileError.changedByOthers(file.path) }
            try willChange(.sync)
            try file.sync()
            try willChange(.saveJournal)
            try journal.save(to: journalPath)
        }
        checkpointer = Checkpointer(clock: context.clock, save: saveJournal)
    }

    static func path(for destination: String) -> String { destination + ".part" }
    static func journalPath(for destination: String) -> String { path(for: destination) + ".json" }

    var contents: SinkContents { state.withLock { $0.contents } }
    var hasJournal: Bool { FileStatus(linkAt: journalPath) != nil }

    // MARK: Opening

    /// The first release kept a link's partial file beside the link, and not beside its target.
    static func movePartialFile(from link: String, to target: String) throws {
        guard FileStatus(path: journalPath(for: link)) != nil, FileStatus(path: path(for: target)) == nil else {
            return
        }
        let file = try File.locked(path(for: link))
        defer { file.unlock() }
        try File.move(journalPath(for: link), to: journalPath(for: target))
        try File.move(file.path, to: path(for: target))
    }

    /// Takes up what an earlier run left. Returns why not, if it left something that cannot be used.
    func recover(willVerify: () -> Void) throws -> String? {
        let journal: Journal
        switch try Journal.load(from: journalPath) {
        case .found(let found) where found.isSound: journal = found
        case .missing: return try file.status().size > 0 ? "The partial file has no journal." : nil
        case .found, .damaged: return "The journal is damaged."
        }
        guard !journal.held.isEmpty else { return nil }
        willVerify()
        let mark = try TruncationMark(in: file, holding: journal.held)
        guard try journal.ranges.allSatisfy({ try crc32(of: $0.start..<$0.end) == $0.crc32 }) else {
            return "The partial file is damaged."
        }
        let contents = SinkContents(provenance: journal.provenance, held: journal.held)
        state.replace(with: State(contents: contents, failedChecksum: journal.failedChecksum, mark: mark))
        spans.reset(to: journal.ranges)
        // Only another checksum can show that the first was mistyped, and the bytes are right.
        guard let failed = journal.failedChecksum, checksum == nil || checksum?.description == failed else {
            return nil
        }
        return "The partial file has failed its checksum."
    }

    /// Moves `NAME` to `NAME.part`, as the start of a version. The result takes the place of this object.
    func adoptDestination(as provenance: Provenance, context: DownloadContext) throws -> FileSink {
        let found = try File.locked(destination)
        try begin(provenance)
        try File.move(destination, to: file.path)
        let adopted = FileSink(
            destination: destination, file: try found.duplicate(as: file.path), checksum: checksum, context: context)
        let size = try found.status().size
        let contents = SinkContents(provenance: provenance, held: ByteRanges([0..<size]))
        let mark = try TruncationMark(in: found, holding: contents.held)
        guard let value = try adopted.crc32(of: 0..<size) else { throw FileError.changedByOthers(file.path) }
        adopted.state.replace(with: State(contents: contents, mark: mark))
        adopted.spans.reset(to: [Journal.Span(start: 0, end: size, crc32: value)])
        try adopted.saveJournal()
        return adopted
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

    func opening() throws -> Data { try file.read(upTo: Int(OverlapCheck.length), at: 0) }

    func waitForRoom(at position: Int64) -> Int64 { .max }

    func verify(willHash: () -> Void) async throws {
        guard let current = try currentVerifier() else { return }
        verifier.replace(with: nil)
        willHash()
        do {
            try await current.finish()
        } catch let error as ChecksumError {
            state.withLock { $0.failedChecksum = checksum?.description }
            throw error
        }
    }

    // MARK: Closing

    /// Gives the whole file its name, and returns its size.
    func finish(overwriting: Bool) throws -> Int64 {
        try checkpointer.stop()
        let last = state.current
        let size = last.contents.held.prefixLength
        // An earlier run may have written past what its journal claimed.
        if try file.status().size > size { try file.truncate(to: size) }
        let replaced = FileStatus(path: destination)
        guard overwriting || replaced == nil else { throw FileError.different(destination) }
        if let replaced { try? file.setPermissions(replaced.permissions) }
        if let date = last.contents.provenance?.version.modificationDate { try? file.setModified(date) }
        try willChange(.sync)
        try file.sync()
        try last.mark?.check(in: file)
        guard try file.status().size == size, try file.isAtItsPath() else { throw FileError.changedByOthers(file.path) }
        try willChange(.rename)
        try File.move(file.path, to: destination)
        state.replace(with: State())
        // The file is whole and has its name; a journal that stays behind is only litter.
        try? removeJournal()
        File.syncFolder(of: destination)
        return size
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
            state.replace(with: State(contents: SinkContents(provenance: provenance)))
            spans.reset(to: [])
            try willChange(.saveJournal)
            // A first journal claims nothing, so it need not wait for the disk.
            try hasJournal ? Journal(provenance).save(to: journalPath) : Journal(provenance).create(at: journalPath)
            guard try file.status().size > 0 else { return }
            try willChange(.truncate)
            try file.truncate(to: 0)
        }
    }

    private func removeJournal() throws {
        try willChange(.removeJournal)
        try File.removeReplaceable(journalPath)
    }

    /// What hashes the file; `nil` if there is no hash to expect. A server may offer one only in a later reply.
    private func currentVerifier() throws -> Verifier? {
        try verifier.withLock { verifier in
            if verifier == nil, let expected = ExpectedHash(given: checksum, for: contents.provenance?.version) {
                verifier = try Verifier(expected, file: file, path: destination) { [state] in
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

    /// Reads back bytes that an earlier run wrote; `nil` if the file is shorter.
    private func crc32(of range: Range<Int64>) throws -> UInt32? {
        var value: UInt32 = 0
        var rest = range
        while !rest.isEmpty {
            try Task.checkCancellation()
            let piece = rest.first(Self.verifyStep)
            guard let next = try file.checksum(of: piece, continuing: value) else { return nil }
            value = next
            rest = piece.upperBound..<rest.upperBound
        }
        return value
    }
}
