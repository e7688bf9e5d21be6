/// One run, once its listing is known: plans each file, fetches those that need it, and deletes.
struct SyncRun: Sendable {
    /// How many files are planned at a time, which bounds the memory for their facts.
    private static let batchSize: Int = 4096

    let listing: SyncListing
    let copy: LocalCopy
    let client: Client
    let options: SyncOptions
    let observer: @Sendable (SyncEvent) -> Void

    private var survey: Survey { Survey(listing: listing, copy: copy, client: client, options: options) }

    func perform(_ wanted: [WantedFile], in scope: SyncScope) async throws {
        try await copy.begin(entries: listing.entries, wantedCount: wanted.count)
        let obsolete = options.deletes ? await copy.obsoletePaths(beside: wanted, in: scope) : []
        guard !obsolete.isEmpty else { return try await update(wanted) }

        // Where a file has become a folder, or a folder a file, the new one must wait until the old one has gone.
        let isBlocked = Self.clashes(with: obsolete)
        let blocked = wanted.filter { isBlocked($0.path) }
        let isBlocker = Self.clashes(with: blocked.map(\.path))
        try await update(wanted.filter { !isBlocked($0.path) })
        guard await !copy.hasFailure else { return }
        let gone = try await copy.delete(obsolete.filter(isBlocker))
        if options.isDryRun { await copy.preview(blocked, without: gone) } else { try await update(blocked) }
        guard await !copy.hasFailure else { return }
        _ = try await copy.delete(obsolete.filter { !isBlocker($0) })
    }

    /// Whether a path is that of a folder of one of `paths`, or is under one of them.
    private static func clashes(with paths: [ExactPath]) -> (ExactPath) -> Bool {
        let (files, folders) = (Set(paths), Set(paths.lazy.flatMap(\.ancestors)))
        return { folders.contains($0) || $0.ancestors.contains(where: files.contains) }
    }

    private func update(_ files: [WantedFile]) async throws {
        var transfers: [LocalCopy.Transfer] = []
        for start in stride(from: 0, to: files.count, by: Self.batchSize) {
            try Task.checkCancellation()
            let facts = await copy.facts(about: files[start...].prefix(Self.batchSize))
            let needed = await copy.take(try survey.plans(for: facts))
            if options.isDryRun { await copy.note(try survey.previews(of: needed)) } else { transfers += needed }
        }
        if !transfers.isEmpty { try await fetch(transfers) }
    }

    private func fetch(_ transfers: [LocalCopy.Transfer]) async throws {
        @Sendable func shown(_ progress: TransferProgress, of number: Int) -> TransferProgress {
            var progress = progress
            progress.path = transfers[number].file.path.text.inFolder(copy.root)
            return progress
        }
        try await copy.prepareStage(for: transfers)
        let items = try StagedItems(transfers: transfers, listing: listing, stage: copy.stage)
        try await client.download(items, jobs: options.jobs, options: options.downloadOptions) { progress in
            var progress = progress
            for (number, report) in progress.running { progress.running[number] = shown(report, of: number) }
            observer(.progress(progress))
        } itemProgress: { number, progress in
            observer(.transfer(number: number, shown(progress, of: number)))
        } completion: { outcomes in
            for outcome in outcomes { observer(.transfer(number: outcome.index, nil)) }
            try await copy.commit(outcomes.map { (transfers[$0.index], $0.result) })
        }
    }
}

/// The downloads of some transfers, each made when it is asked for.
private struct StagedItems: RandomAccessCollection, Sendable {
    let transfers: [LocalCopy.Transfer]
    let listing: SyncListing
    let stage: Stage

    init(transfers: [LocalCopy.Transfer], listing: SyncListing, stage: Stage) throws {
        self.transfers = transfers
        self.listing = listing
        self.stage = stage
        // It fails for all or for none.
        _ = try stage.location(of: SyncEntry(path: ""))
    }

    var startIndex: Int { 0 }
    var endIndex: Int { transfers.count }

    subscript(number: Int) -> DownloadItem {
        let entry = listing.entries[transfers[number].file.index]
        return DownloadItem(
            listing.request(entry), to: .file((try? stage.location(of: entry)) ?? ""), checksum: entry.checksum)
    }
}

extension SyncOptions {
    /// What is in the stage is Runnel's own, so a download may replace it.
    var downloadOptions: DownloadOptions {
        var options = DownloadOptions(connections: download.connections, overwrites: true, retry: download.retry)
        options.allowsHTML = download.allowsHTML
        options.tuning = download.tuning
        return options
    }
}
