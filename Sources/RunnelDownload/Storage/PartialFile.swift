import RunnelCore
import RunnelFiles

/// `NAME.part` and its journal, locked from the first look to the final rename.
///
/// The journal never claims bytes that are not on disk: the data is synced before the journal is replaced, and the
/// journal is removed before any byte that it describes changes.
final class PartialFile: Sendable {
    /// The longest ending that a name gets, which is that of the journal's draft.
    static let suffixLength: Int = File.draftPath(for: journalPath(for: "")).utf8.count
    /// How much is verified between two looks at cancellation.
    private static let verifyStep: Int64 = 64 << 20

    private struct Contents {
        /// As last saved, but for all except its ranges, which is current. `nil` until a version is known.
        var journal: Journal?
        var held: ByteRanges = ByteRanges()
    }

    let destination: String
    let file: File

    private let journalPath: String
    private let contents: Locked<Contents> = Locked(Contents())
    private let willChange: @Sendable (DiskChange) throws -> Void
    private let save: @Sendable () throws -> Void
    private let checkpointer: Checkpointer

    convenience init(destination: String, context: DownloadContext) throws {
        let name: String = destination.lastComponent
        guard !name.isEmpty else { throw FileError(.unwritable, destination, because: "it is not a regular file") }
        guard name.utf8.count <= FileName.byteLimit else {
            throw FileError(
                .unwritable, destination,
                because: "a name may have \(FileName.byteLimit) bytes, to leave room for its journal's")
        }
        if FileStatus(path: File.folder(of: destination))?.isDirectory != true {
            try File.makeFolder(File.folder(of: destination))
        }
        self.init(destination: destination, file: try File.locked(Self.path(for: destination)), context: context)
    }

    private init(destination: String, file: File, context: DownloadContext) {
        (self.destination, self.file, willChange) = (destination, file, context.options.willChangeDisk)
        journalPath = Self.journalPath(for: destination)
        save = { [contents, journalPath, willChange] in
            let snapshot: Contents = contents.current
            guard var journal = snapshot.journal else { return }
            try journal.extend(to: snapshot.held, reading: file)
            try willChange(.sync)
            try file.sync()
            try willChange(.saveJournal)
            try journal.save(to: journalPath)
            contents.withLock { $0.journal?.ranges = journal.ranges }
        }
        checkpointer = Checkpointer(clock: context.clock, save: save)
    }

    static func path(for destination: String) -> String { destination + ".part" }
    static func journalPath(for destination: String) -> String { path(for: destination) + ".json" }

    var version: FileVersion? { contents.withLock { $0.journal?.file } }
    var source: String? { contents.withLock { $0.journal?.source } }
    var joining: Journal.Joining? { contents.withLock { $0.journal?.joining } }
    var failedChecksum: String? { contents.withLock { $0.journal?.failedChecksum } }
    var held: ByteRanges { contents.withLock { $0.held } }
    var isWhole: Bool { contents.withLock { $0.journal?.file.size == $0.held.prefixLength } }

    /// Takes up what an earlier run left. Returns why not, if it left something that cannot be used.
    func recover(willVerify: () -> Void) async throws -> String? {
        let journal: Journal
        switch try Journal.load(from: journalPath) {
        case .found(let found) where found.isSound: journal = found
        case .missing: return try file.status().size > 0 ? "The partial file has no journal." : nil
        case .found, .damaged: return "The journal is damaged."
        }
        guard journal.held.count > 0 else { return nil }
        willVerify()
        for span in journal.ranges where try await !isIntact(span) { return "The partial file is damaged." }
        contents.replace(with: Contents(journal: journal, held: journal.held))
        return nil
    }

    /// Drops whatever is on disk, to hold `version` from now on.
    func begin(_ version: FileVersion, source: String) throws {
        try checkRoom(for: version.size)
        try discard()
        contents.replace(with: Contents(journal: Journal(source: source, file: version)))
    }

    func discard() throws {
        try checkpointer.exclusively {
            contents.replace(with: Contents())
            try removeJournal()
            guard try file.status().size > 0 else { return }
            try willChange(.truncate)
            try file.truncate(to: 0)
        }
    }

    /// Moves `NAME` to `NAME.part`, as the start of `version`. The result takes the place of this object.
    func adoptDestination(as version: FileVersion, source: String, context: DownloadContext) async throws -> PartialFile
    {
        let found: File = try File.locked(destination)
        try discard()
        try File.move(destination, to: file.path)
        let adopted: PartialFile = PartialFile(
            destination: destination, file: try found.duplicate(as: file.path), context: context)
        var journal: Journal = Journal(source: source, file: version)
        journal.joining = .overlap
        adopted.contents.replace(with: Contents(journal: journal, held: ByteRanges([0..<(try found.status().size)])))
        try await Blocking.run(adopted.save)
        return adopted
    }

    func learnSize(_ size: Int64) throws {
        contents.withLock { $0.journal?.file.size = size }
        try checkRoom(for: size)
    }

    /// Notes that no validator vouches for the bytes that follow. They reach the journal only together with this.
    func markJoined(_ joining: Journal.Joining) {
        contents.withLock { $0.journal?.joining = joining }
    }

    func markFailed(_ checksum: Checksum) { contents.withLock { $0.journal?.failedChecksum = checksum.description } }

    /// Writes the part of `chunk` that is new and within `share`, and compares the part that is held.
    /// Returns `false` if that differs. One caller at a time.
    func store(_ chunk: Data, at offset: Int64, writing share: Range<Int64>) throws -> Bool {
        let span: Range<Int64> = offset..<offset + Int64(chunk.count)
        func bytes(_ range: Range<Int64>) -> Data {
            chunk.dropFirst(Int(range.lowerBound - offset)).prefix(range.count)
        }
        let gaps: [Range<Int64>] = held.gaps(in: span)
        for known in ByteRanges(gaps).gaps(in: span) {
            guard try file.read(upTo: known.count, at: known.lowerBound) == bytes(known) else { return false }
        }
        for gap in gaps.map({ $0.clamped(to: share) }) where !gap.isEmpty {
            try willChange(.write(gap))
            try file.write(bytes(gap), at: gap.lowerBound)
            contents.withLock { $0.held.insert(gap) }
            try checkpointer.noteChange()
        }
        return true
    }

    /// Gives the whole file its name, and returns its size.
    func finish(overwriting: Bool) async throws -> Int64 {
        try await Blocking.run { [self] in
            try checkpointer.stop()
            let size: Int64 = held.prefixLength
            // An earlier run may have written past what its journal claimed.
            if try file.status().size > size { try file.truncate(to: size) }
            guard try file.status().size == size, try file.isAtItsPath() else {
                throw FileError(.unwritable, file.path, because: "something else has changed it")
            }
            let replaced: FileStatus? = FileStatus(path: destination)
            guard overwriting || replaced == nil else { throw FileError.different(destination) }
            if let replaced { try? file.setPermissions(replaced.permissions) }
            if let date = version?.modificationDate { try? file.setModified(date) }
            try willChange(.sync)
            try file.sync()
            try willChange(.rename)
            try File.move(file.path, to: destination)
            contents.replace(with: Contents())
            // The file is whole and has its name; a journal that stays behind is only litter.
            if (try? removeJournal()) != true { File.syncFolder(of: destination) }
            return size
        }
    }

    /// Leaves what a later run can carry on from, or nothing if there is nothing worth keeping.
    func close(keepingBytes: Bool) async {
        defer { file.unlock() }
        guard (try? file.isAtItsPath()) == true else { return _ = try? checkpointer.stop() }
        // The failure that ended the download is the one to report. At worst the journal stays a moment behind.
        try? await Blocking.run { [self] in
            try checkpointer.stop()
            if try keepingBytes && file.status().size > 0 { return try save() }
            try removeJournal()
            try File.remove(file.path)
        }
    }

    /// Returns whether there was one.
    @discardableResult
    private func removeJournal() throws -> Bool {
        try willChange(.removeJournal)
        guard try File.removeReplaceable(journalPath) else { return false }
        File.syncFolder(of: journalPath)
        return true
    }

    /// Fails now, instead of after most of the transfer. The room that this file takes counts as free.
    private func checkRoom(for size: Int64?) throws {
        guard let size, let room = try file.freeSpace.map({ $0 + (try file.status().allocatedSize) }), room < size
        else { return }
        throw FileError(
            .unwritable, file.path, because: "it needs \(size.asSize), and the disk has room for \(room.asSize)")
    }

    private func isIntact(_ span: Journal.Span) async throws -> Bool {
        var value: UInt32 = 0
        var start: Int64 = span.start
        while start < span.end {
            try Task.checkCancellation()
            let piece: Range<Int64> = start..<start + min(span.end - start, Self.verifyStep)
            guard
                let next = try await Blocking.run({ [file, value] in try file.checksum(of: piece, continuing: value) })
            else { return false }
            (value, start) = (next, piece.upperBound)
        }
        return value == span.crc32
    }
}
