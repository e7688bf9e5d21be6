import RunnelCore

/// The downloads of one list, and the outcomes that they have yet to hand over.
final class ListDownload: Sendable {
    /// What the transfers of a list may buffer between them.
    private static let bufferBudget: Int = 16 << 20
    /// With more jobs than this, a file gets fewer connections by default.
    private static let connectionBudget: Int = 64
    private static let reportInterval: Duration = .milliseconds(100)

    private let outcomes: Channel<DownloadOutcome> = Channel(limit: 1024)
    private let fetcher: any EntryFetcher
    private let jobs: Int
    private let options: DownloadOptions
    private let bufferShare: Int
    private let meter: Locked<ListMeter>
    private let progress: @Sendable (DownloadListProgress) -> Void
    private let itemProgress: @Sendable (Int, TransferProgress) -> Void

    /// `itemProgress` gets each report of each item, by its index, from one with the phase `starting` on.
    init(
        by fetcher: any EntryFetcher, count: Int?, jobs: Int, options: DownloadOptions,
        progress: @escaping @Sendable (DownloadListProgress) -> Void,
        itemProgress: @escaping @Sendable (Int, TransferProgress) -> Void
    ) {
        self.fetcher = fetcher
        self.jobs = max(min(jobs, count ?? .max), 1)
        self.progress = progress
        self.itemProgress = itemProgress
        var options = options
        // It describes one file.
        if count != 1 { options.renewRequest = nil }
        options.tuning.defaultConnections = min(
            max(Self.connectionBudget / self.jobs, 1), options.tuning.defaultConnections)
        self.options = options
        let connections = max(options.connections ?? options.tuning.defaultConnections, 1)
        bufferShare = max(Self.bufferBudget / self.jobs / connections, 64 << 10)
        meter = Locked(ListMeter(totalCount: count))
    }

    /// Downloads `items`, and gives `completion` their outcomes, several at a time. An error from that ends the list.
    ///
    /// Even then, or when the task is cancelled, it returns only once each download has saved its journal.
    func run(_ items: some Sequence<DownloadItem> & Sendable, completion: ([DownloadOutcome]) async throws -> Void)
        async throws
    {
        func passOn(_ first: DownloadOutcome?) async throws {
            let batch = Array(sequence(state: first) { $0.moveOut() ?? self.outcomes.takeIfWaiting() }.prefix(1024))
            if !batch.isEmpty { try await completion(batch) }
        }
        do {
            try await withThrowingTaskGroup(of: Void.self) { group in
                group.addTask { await self.run(items) }
                while let first = try await outcomes.receive() { try await passOn(first) }
            }
        } catch is CancellationError {
            while !outcomes.isEmpty { try await passOn(nil) }
            throw CancellationError()
        }
    }

    /// Downloads `items`, and finishes ``outcomes``.
    private func run(_ items: some Sequence<DownloadItem> & Sendable) async {
        let stopwatch = Stopwatch(fetcher.clock)
        let report: @Sendable () -> Void = { [self] in progress(meter.withLock { $0.progress(at: stopwatch.elapsed) }) }
        do {
            try await withThrowingTaskGroup(of: Void.self) { group in
                group.addTask {
                    while (try? await stopwatch.sleep(for: Self.reportInterval)) != nil { report() }
                }
                defer { group.cancelAll() }
                try await download(items)
            }
            report()
            outcomes.finish(with: .success(()))
        } catch {
            outcomes.finish(with: .failure(error))
        }
    }

    private func download(_ items: some Sequence<DownloadItem> & Sendable) async throws {
        let writer = SmallFileWriter(options: options)
        async let saving: Void = writer.run { [self] in try await deliverSmallFiles($0) }
        let pool = WorkerPool(jobs: jobs) { [fetcher, options] in fetcher.naming(for: $0, options: options) }
        try await pool.run(items) { [meter] count in
            meter.withLock { $0.totalCount = count }
        } work: { [self] entry in
            try await work(on: entry, writer: writer)
        }
        writer.finish()
        try await saving
    }

    private func work(on entry: ListEntry, writer: SmallFileWriter) async throws {
        itemProgress(entry.index, entry.naming.startingProgress)
        let result: Result<DownloadedFile, any Error>
        do {
            guard let file = try await download(entry, writer: writer) else { return }
            result = .success(file)
        } catch {
            try Task.checkCancellation()
            result = .failure(error)
        }
        entry.claim.release()
        try await deliver([DownloadOutcome(index: entry.index, item: entry.item, result: result)])
    }

    /// Returns `nil` if the file is small, and `writer` has it.
    private func download(_ entry: ListEntry, writer: SmallFileWriter) async throws -> DownloadedFile? {
        var request = entry.item.request
        request.call.bufferShare = bufferShare
        return try await fetcher.fetch(request, for: entry, options: options.applying(entry.item), writer: writer) {
            [self, index = entry.index] progress in
            meter.withLock { $0.update(progress, of: index) }
            itemProgress(index, progress)
        }
    }

    private func deliverSmallFiles(_ batch: [DownloadOutcome]) async throws {
        for outcome in batch {
            guard case .success(let file) = outcome.result else { continue }
            var finish = TransferProgress(phase: .finished, completed: file.size, total: file.size)
            finish.path = file.path
            itemProgress(outcome.index, finish)
        }
        try await deliver(batch)
    }

    private func deliver(_ batch: [DownloadOutcome]) async throws {
        meter.withLock { meter in
            for outcome in batch { meter.end(outcome) }
        }
        outcomes.send(batch)
        if outcomes.isFull { try await outcomes.waitForRoom() }
    }
}

extension Sequence<DownloadItem> {
    /// The number of items, if that is known without reading them.
    var knownCount: Int? { (self as? any Collection)?.count ?? (self as? DownloadList)?.count }
}
