import RunnelCore

/// What a download would find, learnt without changing anything on disk.
package struct DownloadPreview: Equatable, Sendable {
    package enum State: String, Sendable {
        case missing, partial, current, different
    }

    package let state: State
    /// The server's, where it tells.
    package let size: Int64?
    package let path: String
}

extension Client {
    /// Looks at each item, and gives `body` what it finds, from several tasks. An error from `body` ends the list.
    package func preview(
        _ items: some Sequence<DownloadItem> & Sendable, jobs: Int, options: DownloadOptions,
        body: @escaping @Sendable (_ index: Int, Result<DownloadPreview, any Error>) throws -> Void
    ) async throws {
        try await WorkerPool(jobs: jobs) { naming(for: $0, options: options) }.run(items) { entry in
            let result: Result<DownloadPreview, any Error>
            do {
                let sources = try Sources(
                    entry.item.request, naming: entry.naming, options: options.applying(entry.item), client: self)
                let context = DownloadContext(for: sources, claim: entry.claim) { _ in }
                result = .success(try await DryRun(sources: sources, context: context).run())
            } catch {
                try Task.checkCancellation()
                result = .failure(error)
            }
            try body(entry.index, result)
        }
    }
}

/// Looks at one item.
private actor DryRun {
    private let sources: Sources
    private let context: DownloadContext

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    init(sources: Sources, context: DownloadContext) {
        self.sources = sources
        self.context = context
    }

    func run() async throws -> DownloadPreview {
        guard sources.first.allowsRanges else {
            throw HTTPError.invalidRequest("A dry run sends only GET and HEAD, since another method may change things.")
        }
        defer { sources.first.dropUnreadReply() }
        let naming = sources.naming
        var head = naming.dependsOnReply ? try await self.head() : nil
        let path = head.map(naming.path) ?? naming.guess
        try await context.claim?.waitForTurn(at: path)
        try context.claim?.take(path)
        let checksum = try naming.checksum(for: path, in: context.options)

        var existing: ExistingFile?
        var hasPartialFile = false
        if case .file(let target) = try PathTarget(path) {
            existing = try ExistingFile(path: target)
            hasPartialFile = FileStatus(path: FileSink.path(for: target))?.size ?? 0 > 0
        }
        if let existing, let checksum, try await existing.matches(checksum) {
            return DownloadPreview(state: .current, size: existing.size, path: path)
        }
        if head == nil { head = try await self.head() }
        let size = head.flatMap(ResumeDecision.Placement.init)?.version.size
        guard let existing, let head else {
            return DownloadPreview(state: hasPartialFile ? .partial : .missing, size: size, path: path)
        }
        if checksum == nil, try await isCurrent(existing, given: head) {
            return DownloadPreview(state: .current, size: size, path: path)
        }
        let wouldBeTakenUp = context.options.resumesByOverlap && existing.size < size ?? 0
        return DownloadPreview(state: wouldBeTakenUp ? .partial : .different, size: size, path: path)
    }

    /// A failure, and a reply that may be a web page, are left to a GET. So they end as they would in a real run.
    private func head() async throws -> ResponseHead {
        if let head = try await sources.first.head(), head.headers.contentType != "text/html" { return head }
        return try await sources.firstHead(context: context)
    }

    private func isCurrent(_ existing: ExistingFile, given head: ResponseHead) async throws -> Bool {
        let verdict = existing.verdict(given: head, overwrites: context.options.overwrites)
        guard verdict == .unknown else { return verdict == .current }
        return try await existing.matches(sources, given: head, context: context)
    }
}
