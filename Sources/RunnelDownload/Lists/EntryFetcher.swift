import RunnelCore

/// How a list gets each of its files.
protocol EntryFetcher: Sendable {
    var clock: any Clock<Duration> { get }

    func naming(for item: DownloadItem, options: DownloadOptions) -> FileNaming

    /// Returns `nil` if the file is small, and `writer` has it.
    func fetch(
        _ request: Request, for entry: ListEntry, options: DownloadOptions, writer: SmallFileWriter,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile?
}

extension Client: EntryFetcher {
    func naming(for item: DownloadItem, options: DownloadOptions) -> FileNaming {
        let target = item.request.target.scheme == nil ? located(item.request).target : item.request.target
        return FileNaming(item, at: target, options: options)
    }

    func fetch(
        _ request: Request, for entry: ListEntry, options: DownloadOptions, writer: SmallFileWriter,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile? {
        let sources = try Sources(request, naming: entry.naming, options: options, entry: entry, client: self)
        guard entry.isVacant, let file = try await SmallFile.fetch(entry, from: sources.first, options: options) else {
            return try await DownloadJob.download(from: sources, progress: progress)
        }
        try await writer.add(file)
        return nil
    }
}

/// Gets each file by a call of its own, from a downloader that knows nothing of lists.
struct SingleCalls: EntryFetcher {
    let downloader: any Downloader

    var clock: any Clock<Duration> { ContinuousClock() }

    func naming(for item: DownloadItem, options: DownloadOptions) -> FileNaming {
        FileNaming(item, at: item.request.target, options: options)
    }

    func fetch(
        _ request: Request, for entry: ListEntry, options: DownloadOptions, writer: SmallFileWriter,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile? {
        var options = options
        let guess = entry.naming.guess
        try await entry.claim.waitForTurn(at: guess)
        if entry.naming.dependsOnReply {
            // The server may give it another name. If not, it must not replace an earlier file of the list.
            options.overwrites = options.overwrites && entry.claim.isFree(guess)
        } else {
            try entry.claim.take(guess)
            options.checksum = try entry.naming.checksum(for: guess, in: options)
        }
        let file = try await downloader.download(
            request, to: entry.item.destination, options: options, progress: progress)
        try entry.claim.take(file.path)
        return file
    }
}
