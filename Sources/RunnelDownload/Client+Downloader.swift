import RunnelCore

extension Client: Downloader {
    /// Downloads to `NAME.part`, and renames that to `NAME` once it is whole and verified.
    public func download(
        _ request: Request, to destination: DownloadDestination, options: DownloadOptions,
        progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        let item = DownloadItem(request, to: destination, checksum: options.checksum, mirrors: options.mirrors)
        return try await download(item, options: options, progress: progress)
    }

    /// A file's bytes, in order, over as many connections as it takes. Nothing is written to disk.
    public func resumingBytes(
        for request: Request, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (TransferProgress) -> Void = { _ in }
    ) throws -> ResponseBody {
        let naming = naming(for: DownloadItem(request, to: .folder("")), options: options)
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

    package func download(
        _ item: DownloadItem, options: DownloadOptions, progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        let naming = naming(for: item, options: options)
        let sources = try Sources(item.request, naming: naming, options: options.applying(item), client: self)
        return try await DownloadJob.run(from: sources, claim: nil, progress: progress)
    }
}
