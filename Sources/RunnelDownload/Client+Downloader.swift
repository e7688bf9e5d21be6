import RunnelCore

extension Client: Downloader {
    /// Downloads to `NAME.part`, and renames that to `NAME` once it is whole and verified.
    public func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        let item = DownloadItem(request, to: destination, checksum: options.checksum, mirrors: options.mirrors)
        let naming = naming(for: item, options: options)
        let resolved = naming.isGiven ? try await Blocking.run { naming.resolved() } : naming
        let sources = try Sources(request, naming: resolved, options: options, client: self)
        return try await DownloadJob.download(from: sources, progress: progress)
    }

    /// A file's bytes, in order, over as many connections as it takes. Nothing is written to disk.
    public func resumingBytes(
        for request: Request, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) throws -> ResponseBody {
        let naming = naming(for: DownloadItem(request, to: .folder("")), options: options).piped
        let sources = try Sources(request, naming: naming, options: options, client: self)
        let checksum = try naming.checksum(for: naming.guess, in: options)
        let reports = ProgressQueue()
        let download = OrderedDownload(
            from: sources, checksum: checksum, context: DownloadContext(for: sources, report: reports.post))
        return download.body {
            try await reports.relay(to: progress) {
                try await download.fill()
                download.reportFinish()
            }
        }
    }

    /// Downloads a list of files. Small ones are saved in batches, which share their waits for the disk.
    public func download(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        progress: @escaping @Sendable (DownloadListProgress) -> Void,
        itemProgress: @escaping @Sendable (Int, TransferProgress) -> Void,
        completion: ([DownloadOutcome]) async throws -> Void
    ) async throws {
        try await ListDownload(
            by: self, count: items.knownCount, jobs: jobs, options: options, progress: progress,
            itemProgress: itemProgress
        ).run(items, completion: completion)
    }

    /// Makes the plan that a download would make for each item, and changes nothing on disk.
    public func preview(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        completion: @escaping @Sendable (_ index: Int, Result<DownloadPreview, any Error>) throws -> Void
    ) async throws {
        try await WorkerPool(jobs: jobs) { naming(for: $0, options: options) }.run(items) { entry in
            defer { entry.claim.release() }
            let result: Result<DownloadPreview, any Error>
            do {
                let options = options.applying(entry.item)
                let sources = try Sources(
                    entry.item.request, naming: entry.naming, options: options, entry: entry, client: self)
                result = .success(try await DownloadJob.preview(from: sources))
            } catch {
                try Task.checkCancellation()
                result = .failure(error)
            }
            try completion(entry.index, result)
        }
    }
}
