import RunnelCore

/// Saves the small files of a list in batches, on a disk queue.
///
/// Each is written to `NAME.runnel-new`, synced and renamed, so a crash leaves no short file under a final name. Taking a
/// whole batch through each step lets one wait for the disk serve all of it.
actor SmallFileWriter {
    private struct Draft {
        let source: SmallFile
        /// Locked, so that another process that saves the same name cannot swap it before the rename.
        let file: File
        /// As it was found.
        let status: FileStatus
    }

    private static let queueLimit: Int = 8 << 20
    /// Syncing a whole disk also waits for other programs' writes, which only this many files are worth.
    private static let leastForWholeDisk: Int = 8

    private let queue: DiskQueue = DiskQueue()
    private let waiting: Channel<SmallFile> = Channel(limit: queueLimit)
    private let overwrites: Bool
    private let willChange: @Sendable (DiskChange) throws -> Void
    /// Each draft of a batch is open, and the connections need descriptors too.
    private let batchLimit: Int = min(max(Descriptors.limit / 16, 1), 512)

    nonisolated var unownedExecutor: UnownedSerialExecutor { queue.asUnownedSerialExecutor() }

    init(options: DownloadOptions) {
        overwrites = options.overwrites
        willChange = options.tuning.willChangeDisk
    }

    /// Returns as soon as there is room for more, so that the next request overlaps the disk's work.
    nonisolated func add(_ file: SmallFile) async throws {
        waiting.send([file])
        if waiting.isFull { try await waiting.waitForRoom() }
    }

    nonisolated func finish() { waiting.finish(with: .success(())) }

    /// Saves files until ``finish()``. Those that arrive during one batch make the next.
    func run(deliver: @Sendable ([DownloadOutcome]) async throws -> Void) async throws {
        while let first = try await waiting.receive() {
            var batch = [first]
            while batch.count < batchLimit, let next = waiting.takeIfWaiting() { batch.append(next) }
            try await deliver(save(batch))
        }
    }

    private func save(_ batch: [SmallFile]) -> [DownloadOutcome] {
        var outcomes: [DownloadOutcome] = []
        func end(_ file: SmallFile, with result: Result<DownloadedFile, any Error>) {
            outcomes.append(DownloadOutcome(index: file.entry.index, item: file.entry.item, result: result))
        }
        /// Takes the drafts through one step, and leaves out those that fail it.
        func each(_ drafts: [Draft], _ step: (Draft) throws -> Void) -> [Draft] {
            drafts.filter { draft in
                do {
                    try step(draft)
                    return true
                } catch {
                    draft.file.removeAndUnlock()
                    end(draft.source, with: .failure(error))
                    return false
                }
            }
        }

        var drafts: [Draft] = []
        for file in batch {
            do { drafts.append(try openDraft(for: file)) } catch { end(file, with: .failure(error)) }
        }
        drafts = each(drafts, write)
        let synced = syncDisk(of: drafts)
        for draft in drafts where draft.status.device != synced { draft.file.startWriteback() }
        drafts = each(drafts) { draft in
            try willChange(.sync)
            if draft.status.device != synced { try draft.file.sync() }
        }
        var renamed: [DownloadedFile] = []
        drafts = each(drafts) { renamed.append(try rename($0).of($0.source.version)) }
        for (draft, file) in zip(drafts, renamed) { end(draft.source, with: .success(file)) }
        let folders = Set(drafts.map { File.folder(of: $0.source.path) })
        drafts = []
        for folder in folders { try? File(folder, .read).sync() }
        for file in batch { file.entry.claim.release() }
        return outcomes
    }

    private func openDraft(for source: SmallFile) throws -> Draft {
        let path = source.working.draft
        let file: File
        do {
            file = try File.locked(path)
        } catch let error as FileError where error.isMissingFile {
            try File.makeFolder(File.folder(of: path))
            file = try File.locked(path)
        }
        return Draft(source: source, file: file, status: try file.status())
    }

    /// Returns the device whose files are all on disk now, if there is one.
    private func syncDisk(of drafts: [Draft]) -> UInt64? {
        guard drafts.count >= Self.leastForWholeDisk, let first = drafts.first else { return nil }
        return first.file.syncFileSystem() ? first.status.device : nil
    }

    private func write(_ draft: Draft) throws {
        // A run that was killed may have left it.
        if draft.status.size > 0 { try draft.file.truncate(to: 0) }
        try willChange(.write(0..<Int64(draft.source.bytes.count)))
        try draft.file.write(draft.source.bytes)
        if let date = draft.source.version.modificationDate { try? draft.file.setModified(date) }
    }

    private func rename(_ draft: Draft) throws -> DownloadedFile {
        let path = draft.source.path
        let size = Int64(draft.source.bytes.count)
        try willChange(.rename)
        if File.moveIfVacant(draft.file.path, to: path) { return DownloadedFile(path: path, size: size) }
        // The name was free when the list was read, but another run of it may have been quicker.
        if let existing = try ExistingFile(path: path) {
            guard try !existing.matches(draft.file) else {
                draft.file.removeAndUnlock()
                return DownloadedFile(path: path, size: size, wasCurrent: true)
            }
            guard overwrites else { throw FileError.different(path) }
        }
        try File.move(draft.file.path, to: path)
        return DownloadedFile(path: path, size: size)
    }
}
