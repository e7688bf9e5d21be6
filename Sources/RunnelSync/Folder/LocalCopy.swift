/// The folder of one run, with its record and its tally. Only this changes them, on a disk queue.
actor LocalCopy {
    /// A file that must be fetched.
    struct Transfer: Sendable {
        let file: WantedFile
        /// The local file that it may replace.
        let replaced: FileStamp?
    }

    nonisolated let stage: Stage
    nonisolated let root: String

    private let options: SyncOptions
    private let observer: @Sendable (SyncEvent) -> Void
    private let queue = DiskQueue()
    private var tree: LocalTree
    private var record = SyncRecord(source: "")
    private var tally = SyncTally()
    private var entries: [SyncEntry] = []
    private var wantedCount: Int = 0
    private var lock: File?
    private var log: File?
    private var hasMadeRoot: Bool = false
    /// Whether the record on disk is of this source, and whether it lacks something.
    private var stored: (isOurs: Bool, isBehind: Bool) = (false, false)
    private var changedFolders: Set<String> = []

    nonisolated var unownedExecutor: UnownedSerialExecutor { queue.asUnownedSerialExecutor() }

    init(at root: String, options: SyncOptions, observer: @escaping @Sendable (SyncEvent) -> Void) {
        self.root = root.isEmpty ? "." : root
        self.options = options
        self.observer = observer
        stage = Stage(under: self.root)
        tree = LocalTree(root: self.root)
    }

    var hasFailure: Bool { tally.summary.failed > 0 }

    private var recordPath: String { SyncRecord.name.inFolder(root) }

    // MARK: The run's ends

    /// Takes the folder's lock, and reads its record.
    func open(for source: String) throws {
        if options.isDryRun {
            try File.checkWritable(folder: "".inFolder(root))
        } else {
            hasMadeRoot = FileStatus(linkAt: root) == nil
            try File.makeFolder(root)
            lock = try File.locked(recordPath + File.lockSuffix)
        }
        record = try SyncRecord.load(from: recordPath) ?? SyncRecord(source: "")
        stored.isOurs = record.source == source
        guard stored.isOurs || record.source.isEmpty || options.overwrites else {
            throw SyncError(
                .otherSource, "\(root) is a copy of \(String(excerptOf: record.source.utf8)), not of \(source).")
        }
        if !stored.isOurs { record = SyncRecord(source: source) }
        guard stored.isOurs, FileStatus(linkAt: stage.log)?.isRegular == true else { return }
        try record.apply(logAt: stage.log) { try? tree.status(of: $0)?.inode }
        stored.isBehind = true
    }

    /// The listing has been accepted, so the folder is now this source's.
    func begin(entries: [SyncEntry], wantedCount: Int) throws {
        self.entries = entries
        self.wantedCount = wantedCount
        record.items.reserveCapacity(wantedCount)
        if !options.isDryRun, !stored.isOurs || stored.isBehind { try saveRecord() }
    }

    func close() throws {
        guard let lock = lock.moveOut() else { return }
        defer {
            lock.removeAndUnlock()
            if hasMadeRoot { File.removeFolderIfEmpty(root) }
        }
        guard wantedCount > 0 else { return }
        if stored.isBehind { try saveRecord() }
        try stage.clear { entries.indices.filter { !tally.settled.contains($0) }.map { entries[$0] } }
    }

    func verdict() throws -> SyncSummary { try tally.verdict(wantedCount: wantedCount) }

    private func saveRecord() throws {
        // A log that outlasted the record of its source would be taken for the next one's.
        let hasLog = FileStatus(linkAt: stage.folder)?.isDirectory == true
        if hasLog, !stored.isOurs { try File.remove(stage.log) }
        for folder in changedFolders { File.syncFolder(of: folder) }
        if FileStatus(linkAt: recordPath)?.isLink == true { try File.remove(recordPath) }
        try record.save(to: recordPath)
        (stored, changedFolders, log) = ((true, false), [], nil)
        if hasLog { try File.remove(stage.log) }
    }

    // MARK: Planning

    /// What the disk and the record say of each file. One whose path cannot be used has failed.
    func facts(about files: ArraySlice<WantedFile>) -> [(file: WantedFile, facts: SyncFacts)] {
        files.compactMap { file in
            do {
                return (
                    file,
                    SyncFacts(
                        entry: entries[file.index], record: record.items[file.path],
                        local: try regularFile(at: file.path).map(FileStamp.init), verifies: options.verifies,
                        overwrites: options.overwrites)
                )
            } catch {
                tally.fail(file.path, with: error)
                return nil
            }
        }
    }

    /// Carries out the plans that need no transfer, and returns the others.
    func take(_ plans: [(file: WantedFile, plan: Result<SyncPlan, any Error>)]) -> [Transfer] {
        var transfers: [Transfer] = []
        for (file, plan) in plans {
            switch plan {
            case .success(.fetch(let replaced)): transfers.append(Transfer(file: file, replaced: replaced))
            case .success(.keep(let item)): keep(file, as: item)
            case .success(.refuse): tally.fail(file.path, with: localWork(at: file.path))
            case .failure(let error): tally.fail(file.path, with: error)
            }
        }
        return transfers
    }

    /// Counts what a dry run has found. A change is `nil` for a file that is right.
    func note(_ previews: [(file: WantedFile, change: Result<SyncChange.Kind?, any Error>)]) {
        for (file, change) in previews {
            do { tally.settle(file, as: try change.get(), size: entries[file.index].size) } catch {
                tally.fail(file.path, with: error)
            }
        }
        report()
    }

    nonisolated func localWork(at path: ExactPath) -> FileError {
        FileError(
            .exists, path.text.inFolder(root),
            because: "a different file has that name, which was made or changed here",
            remedy: .leaveOut)
    }

    /// `nil` if there is none, or a link that may be replaced.
    private func regularFile(at path: ExactPath) throws -> FileStatus? {
        guard let status = try tree.status(of: path), !status.isLink || !options.overwrites else { return nil }
        guard !status.isLink else { throw localWork(at: path) }
        guard status.isRegular else {
            throw FileError(.unwritable, tree.location(of: path), because: "it is not a regular file")
        }
        return status
    }

    private func keep(_ file: WantedFile, as item: SyncRecord.Item) {
        if record.items.updateValue(item, forKey: file.path) != item { stored.isBehind = true }
        tally.settle(file, as: nil)
    }

    // MARK: Files that have arrived

    func prepareStage(for transfers: [Transfer]) throws {
        try stage.prepare(for: transfers.lazy.map { [entries] in entries[$0.file.index] })
        log = try log ?? File(stage.log, .create)
    }

    func commit(_ arrivals: [(transfer: Transfer, result: Result<DownloadedFile, any Error>)]) throws {
        defer { report() }
        tree.forgetFolders()
        for (transfer, result) in arrivals {
            do {
                try commit(result.get(), for: transfer)
            } catch let error as ChecksumError {
                let path = tree.location(of: transfer.file.path)
                tally.fail(
                    transfer.file.path, with: ChecksumError(path: path, expected: error.expected, actual: error.actual))
            } catch  where !(error is CancellationError) {
                tally.fail(transfer.file.path, with: error)
            }
        }
    }

    private func commit(_ download: DownloadedFile, for transfer: Transfer) throws {
        let (path, entry) = (transfer.file.path, entries[transfer.file.index])
        let staged = try File(download.path, .read)
        let status = try staged.status()
        guard entry.size ?? status.size == status.size else {
            try File.remove(download.path)
            throw HTTPError.protocolViolation(
                "The file has \(status.size) bytes, and its listing says \(entry.size ?? 0).")
        }
        // One string for both, which saves a tenth of a large record's memory.
        let hash = entry.checksum.map(Fingerprint.init)
        var item = SyncRecord.Item(
            version: hash?.text ?? entry.version ?? download.versionTag, stamp: FileStamp(status),
            fingerprint: try hash ?? Fingerprint(crcOf: download.path))

        let destination = tree.location(of: path)
        if let local = try regularFile(at: path), try ExistingFile(path: destination)?.matches(staged) == true {
            item.stamp = FileStamp(local)
            try File.remove(download.path)
            return keep(transfer.file, as: item)
        }
        // The transfer and the comparison have taken time, in which someone may have saved their work.
        let local = try regularFile(at: path)
        guard local == nil || options.overwrites || local.map(FileStamp.init) == transfer.replaced else {
            throw localWork(at: path)
        }
        if let local { try? staged.setPermissions(local.permissions) }
        try tree.makeFolder(for: path)
        try log?.write(SyncRecord.logLine(for: item, at: path, inode: status.inode))
        let isNew =
            try File.moveIfVacant(download.path, to: destination) || rename(download.path, over: path, was: local)
        changedFolders.insert(File.folder(of: destination))
        record.items[path] = item
        stored.isBehind = true
        tally.settle(transfer.file, as: isNew ? .added : .updated, size: status.size)
    }

    /// Returns whether the name was free, as it may be where a file system cannot tell in the same step.
    private func rename(_ staged: String, over path: ExactPath, was local: FileStatus?) throws -> Bool {
        let isFree = FileStatus(linkAt: tree.location(of: path)) == nil
        guard isFree || local != nil || options.overwrites else { throw localWork(at: path) }
        try File.move(staged, to: tree.location(of: path))
        return isFree
    }

    // MARK: Deleting

    /// The recorded files in `scope` that are not wanted any more.
    func obsoletePaths(beside wanted: [WantedFile], in scope: SyncScope) -> [ExactPath] {
        let paths = Set(wanted.lazy.map(\.path))
        let unlisted = record.items.keys.filter { !paths.contains($0) && scope.contains($0.text) }
        // Through a link, or where letter case does not count, an old path may lead to a wanted file.
        let inodes = unlisted.isEmpty ? [] : Set(paths.compactMap { FileStatus(path: tree.location(of: $0))?.inode })
        return unlisted.filter { FileStatus(linkAt: tree.location(of: $0)).map { inodes.contains($0.inode) } != true }
            .sorted()
    }

    /// Counts for a dry run what would become of files whose places are free only if `gone` was all that is there.
    func preview(_ files: [WantedFile], without gone: Set<ExactPath>) {
        note(
            files.map {
                ($0, tree.isFree($0.path, without: gone) ? .success(.added) : .failure(localWork(at: $0.path)))
            })
    }

    /// Removes those that are as they were written. Returns the ones that are gone.
    func delete(_ paths: [ExactPath]) async throws -> Set<ExactPath> {
        defer { report() }
        tree.forgetFolders()
        var gone: Set<ExactPath> = []
        for path in paths {
            try Task.checkCancellation()
            do {
                guard try await deleteIfUnchanged(path) else { continue }
                gone.insert(path)
                record.items[path] = nil
                stored.isBehind = true
            } catch  where !(error is CancellationError) {
                tally.fail(path, with: error)
            }
        }
        return gone
    }

    private func deleteIfUnchanged(_ path: ExactPath) async throws -> Bool {
        guard let item = record.items[path], let status = try? tree.status(of: path) else { return true }
        guard status.isRegular, status.size == item.stamp.size else { return false }
        if FileStamp(status) != item.stamp {
            guard try await item.fingerprint.matches(fileAt: tree.location(of: path)),
                try tree.status(of: path) == status
            else { return false }
        }
        if !options.isDryRun { try tree.remove(path) }
        tally.noteDeletion(of: path)
        return true
    }

    private func report() {
        let changes = tally.takeChanges()
        if !changes.isEmpty { observer(.changes(changes)) }
    }
}
