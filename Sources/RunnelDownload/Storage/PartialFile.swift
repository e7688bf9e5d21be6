import RunnelCore
import RunnelFiles

/// `NAME.part` and its journal, locked from the first look to the final rename.
///
/// The journal never claims bytes that are not on disk: the data is synced before the journal is replaced, and the
/// journal is removed before any byte that it describes changes.
final class PartialFile: Sendable {
    /// The longest ending that a name gets, which is that of the journal's draft.
    static let suffixLength: Int = File.draftPath(for: ".part.json").utf8.count
    /// How much is verified between two looks at cancellation.
    private static let verifyStep: Int64 = 64 << 20

    private struct Contents {
        /// As last saved, but for `file`, which is current. `nil` until a version is known.
        var journal: Journal?
        var held: ByteRanges = ByteRanges()
    }

    let destination: String

    private let file: File
    private let journalPath: String
    private let contents: Locked<Contents> = Locked(Contents())
    private let checkpointer: Checkpointer

    init(destination: String, clock: any Clock<Duration>) throws {
        guard FileStatus(path: destination)?.isRegular != false, !destination.isEmpty, !destination.hasSuffix("/")
        else {
            throw FileError(.unwritable, destination, because: "it is not a regular file")
        }
        try File.makeFolder(File.folder(of: destination))
        self.destination = destination
        file = try File.locked(destination + ".part")
        journalPath = Self.journalPath(for: destination)
        checkpointer = Checkpointer(clock: clock) { [contents, file, journalPath] in
            try Self.save(contents, of: file, to: journalPath)
        }
    }

    static func journalPath(for destination: String) -> String { destination + ".part.json" }

    var version: FileVersion? { contents.withLock { $0.journal?.file } }
    var held: ByteRanges { contents.withLock { $0.held } }

    /// Takes up what an earlier run left of `source`. Returns why not, if it left something that cannot be used.
    func recover(source: String, willVerify: () -> Void) async throws -> String? {
        let journal: Journal
        switch try Journal.load(from: journalPath) {
        case .found(let found) where found.isSound: journal = found
        case .missing: return try file.status().size > 0 ? "The partial file has no journal." : nil
        case .found, .damaged: return "The journal is damaged."
        }
        guard journal.source == source else { return "The partial file is from another URL." }
        willVerify()
        for span in journal.ranges where try await !isIntact(span) {
            return "The partial file is damaged."
        }
        contents.replace(with: Contents(journal: journal, held: journal.held))
        return nil
    }

    /// Drops whatever is on disk, to hold `version` from now on.
    func begin(_ version: FileVersion, source: String) throws {
        try checkpointer.exclusively {
            contents.replace(with: Contents())
            if try File.removeReplaceable(journalPath) { File.syncFolder(of: journalPath) }
            if try file.status().size > 0 { try file.truncate(to: 0) }
            contents.replace(with: Contents(journal: Journal(source: source, file: version)))
        }
    }

    func learnSize(_ size: Int64) {
        contents.withLock { $0.journal?.file.size = size }
    }

    /// Writes the part of `chunk` that is new, and compares the rest. Returns `false` if that differs from what is held.
    func store(_ chunk: Data, at offset: Int64) throws -> Bool {
        let span: Range<Int64> = offset..<offset + Int64(chunk.count)
        func bytes(_ range: Range<Int64>) -> Data {
            chunk.dropFirst(Int(range.lowerBound - offset)).prefix(range.count)
        }
        let gaps: [Range<Int64>] = held.gaps(in: span)
        for known in ByteRanges(gaps).gaps(in: span) {
            guard try file.read(upTo: known.count, at: known.lowerBound) == bytes(known) else { return false }
        }
        for gap in gaps { try file.write(bytes(gap), at: gap.lowerBound) }
        contents.withLock { $0.held.insert(span) }
        try checkpointer.noteChange()
        return true
    }

    /// Gives the whole file its name, and returns its size.
    func finish(overwriting: Bool) async throws -> Int64 {
        try await Blocking.run { [self] in
            try checkpointer.stop()
            let size: Int64 = held.prefixLength
            // An earlier run may have written past what its journal claimed.
            if try file.status().size > size { try file.truncate(to: size) }
            guard try file.status().size == size, try file.status().inode == FileStatus(path: file.path)?.inode else {
                throw FileError(.unwritable, file.path, because: "something else has changed it")
            }
            if let date = version?.modificationDate { try? file.setModified(date) }
            try file.sync()
            guard overwriting || FileStatus(path: destination) == nil else { throw FileError.different(destination) }
            try File.move(file.path, to: destination)
            contents.replace(with: Contents())
            try File.removeReplaceable(journalPath)
            File.syncFolder(of: destination)
            return size
        }
    }

    /// Leaves what a later run can carry on from, or nothing if there is nothing worth keeping.
    func close(keepingBytes: Bool) async {
        // The failure that ended the download is the one to report. At worst the journal stays a moment behind.
        try? await Blocking.run { [self] in
            try checkpointer.stop()
            guard try file.status().inode == FileStatus(path: file.path)?.inode else { return }
            if try keepingBytes && file.status().size > 0 { return try Self.save(contents, of: file, to: journalPath) }
            try File.removeReplaceable(journalPath)
            try File.remove(file.path)
        }
        file.unlock()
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

    private static func save(_ contents: Locked<Contents>, of file: File, to path: String) throws {
        let snapshot: Contents = contents.current
        guard var journal = snapshot.journal else { return }
        try journal.extend(to: snapshot.held, reading: file)
        try file.sync()
        try journal.save(to: path)
        contents.withLock { $0.journal?.ranges = journal.ranges }
    }
}

extension FileError {
    static func different(_ path: String) -> FileError {
        FileError(.exists, path, because: "a different file has that name")
    }
}
