import RunnelCore

extension Downloader {
    /// Downloads a list of files, each by a call of its own.
    public func download(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        progress: @escaping @Sendable (DownloadListProgress) -> Void,
        itemProgress: @escaping @Sendable (Int, TransferProgress) -> Void,
        completion: ([DownloadOutcome]) async throws -> Void
    ) async throws {
        try await ListDownload(
            by: SingleCalls(downloader: self), count: items.knownCount, jobs: jobs, options: options,
            progress: progress,
            itemProgress: itemProgress
        ).run(items, completion: completion)
    }

    /// Downloads a list of files, each with its own path, checksum and mirrors.
    ///
    /// All are tried, whatever becomes of the others. Of two that would have the same name, the later fails.
    ///
    /// ```swift
    /// let items = (1...8).map { DownloadItem("https://example.com/shard-\($0).bin", to: "model/\($0).bin") }
    /// for try await outcome in api.downloading(items, jobs: 4) {
    ///     print(try outcome.result.get().path)
    /// }
    /// ```
    ///
    /// - Parameters:
    ///   - items: The files. They are read a little ahead of the downloads, so a lazy sequence may be of any length.
    ///   - jobs: The most files at once.
    ///   - options: For all the files. Their `checksum`, `mirrors` and `renewRequest` describe one file, and are not used.
    ///   - progress: Gets the progress of the whole list ten times a second, and once more at its end.
    /// - Returns: The outcomes, in the order in which the downloads end. A download that fails is an outcome like any
    ///   other. Leaving the loop pauses the rest.
    public func downloading(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int = 4, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (DownloadListProgress) -> Void = { _ in }
    ) -> Updates<DownloadOutcome> {
        Updates {
            let outcomes = Channel<DownloadOutcome>(limit: 1)
            @Sendable func job() async throws {
                defer { outcomes.finish(with: .success(())) }
                try await download(items, jobs: jobs, options: options, progress: progress, itemProgress: { _, _ in }) {
                    outcomes.send($0)
                    try await outcomes.waitForRoom()
                }
            }
            return (job, { try? await outcomes.receive() })
        }
    }

    /// Downloads each request into `folder`, `jobs` at a time, and returns their results in order.
    ///
    /// All are tried, whatever becomes of the others. Of two that would have the same name, the later fails.
    /// `progress` and `completion` get the request's index. With several requests, `mirrors` and `renewRequest` are not
    /// used, since they describe one file. Once the errors in the result hold 4 MiB of servers' pages, the rest have none.
    public func download(
        _ requests: [Request], into folder: String, jobs: Int = 4, options: DownloadOptions = DownloadOptions(),
        progress: @escaping @Sendable (Int, TransferProgress) -> Void = { _, _ in },
        completion: (Int, Result<DownloadedFile, any Error>) throws -> Void = { _, _ in }
    ) async throws -> [Result<DownloadedFile, any Error>] {
        let items = requests.map {
            DownloadItem(
                $0, to: .folder(folder), checksum: options.checksum, mirrors: requests.count == 1 ? options.mirrors : []
            )
        }
        var results: [Result<DownloadedFile, any Error>?] = Array(repeating: nil, count: requests.count)
        var roomForPages = 4 << 20
        try await download(items, jobs: jobs, options: options) { _ in
        } itemProgress: { index, report in
            if report.phase != .starting { progress(index, report) }
        } completion: { outcomes in
            for outcome in outcomes {
                results[outcome.index] = outcome.result.mapError { $0.keepingPage(within: &roomForPages) }
                try completion(outcome.index, outcome.result)
            }
        }
        return results.compactMap { $0 }
    }
}

extension Error {
    /// This error, without the server's body unless there is room for that.
    package func keepingPage(within room: inout Int) -> any Error {
        guard case .server(let failure) = self as? HTTPError else { return self }
        guard failure.body.count <= room else { return HTTPError.server(ServerFailure(head: failure.head)) }
        room -= failure.body.count
        return self
    }
}
