import RunnelCore

/// One item of a list, ready to be worked on.
struct ListEntry: ChannelElement {
    let index: Int
    let item: DownloadItem
    let naming: FileNaming
    let claim: NameClaims.Claim
    let deadOrigins: DeadOrigins
    /// Whether, a moment ago, the path that its URL suggests had nothing that a plan would have to weigh.
    let isVacant: Bool

    var cost: Int { 1 }

    /// Blocks while it asks the file system.
    static func isVacant(_ path: String) -> Bool {
        let place = FilePlace(givenPath: path, path: path, working: WorkingFiles(for: path))
        // Even an empty one is left over from a run that was killed, and must be cleared away.
        guard FileStatus(linkAt: place.working.partial) == nil else { return false }
        return (try? place.look()).map { (try? DownloadPlan($0)) == .fetch } ?? false
    }
}

/// Runs some workers that each take the next entry of a list when they are free.
///
/// The list is read only a little ahead of them, so its length costs no memory. That and the first look at each path
/// happen on a disk queue, a batch at a time.
actor WorkerPool {
    private static let batchSize: Int = 64

    private let jobs: Int
    private let naming: @Sendable (DownloadItem) -> FileNaming
    private let queue: DiskQueue = DiskQueue()
    private let names: NameClaims = NameClaims()
    /// The folder of the latest entry, and whether it was missing when that run of entries began.
    private var latestFolder: (path: String, isNew: Bool) = ("", false)
    private let deadOrigins = DeadOrigins()
    private let entries: Channel<ListEntry> = Channel(limit: 2 * batchSize)

    nonisolated var unownedExecutor: UnownedSerialExecutor { queue.asUnownedSerialExecutor() }

    init(jobs: Int, naming: @escaping @Sendable (DownloadItem) -> FileNaming) {
        self.jobs = max(jobs, 1)
        self.naming = naming
    }

    /// Returns once `work` has been done for each item. An error from it ends the list.
    func run(
        _ items: some Sequence<DownloadItem> & Sendable, didCount: @Sendable (Int) -> Void = { _ in },
        work: @escaping @Sendable (ListEntry) async throws -> Void
    ) async throws {
        // A file's working files must keep clear of the list's other files, even of those that come much later.
        if items.knownCount != nil {
            for item in items { names.reserve(naming(item).guess) }
        }
        try await withThrowingDiscardingTaskGroup { group in
            var iterator = items.makeIterator()
            var count = 0
            var batch: [ListEntry] = []
            while let item = iterator.next() {
                batch.append(entry(for: item, at: count))
                count += 1
                if count <= jobs { group.addTask { [entries] in try await Self.serve(entries, work) } }
                guard batch.count == Self.batchSize || count <= jobs else { continue }
                entries.send(batch)
                batch = []
                if entries.isFull { try await entries.waitForRoom() }
                try Task.checkCancellation()
            }
            didCount(count)
            entries.send(batch)
            entries.finish(with: .success(()))
        }
    }

    private func entry(for item: DownloadItem, at index: Int) -> ListEntry {
        let naming = naming(item)
        let isVacant = isInNewFolder(naming.guess) || ListEntry.isVacant(naming.guess)
        return ListEntry(
            index: index, item: item, naming: isVacant ? naming : naming.resolved(),
            claim: names.claim(for: index, guess: naming.guess),
            deadOrigins: deadOrigins, isVacant: isVacant)
    }

    /// Such a folder has only this list's files, which have other names. That spares a look at each path.
    private func isInNewFolder(_ path: String) -> Bool {
        let folder = File.folder(of: path)
        if folder != latestFolder.path { latestFolder = (folder, FileStatus(path: folder) == nil) }
        return latestFolder.isNew && (try? FileName.checkLength(of: path)) != nil
    }

    private static func serve(_ entries: Channel<ListEntry>, _ work: @Sendable (ListEntry) async throws -> Void)
        async throws
    {
        while let entry = try await entries.receive() {
            defer { entry.claim.settle() }
            try await work(entry)
        }
    }
}
