import RunnelCore

/// One download: finds its path and what is there, and leaves the rest to a ``FileDownload`` or an ``OrderedDownload``.
actor DownloadJob {
    /// The first reply gives the file another name than the one that was assumed.
    private struct Renamed: Error {}

    private let sources: Sources
    private let context: DownloadContext

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    private var naming: FileNaming { sources.naming }
    private var claim: NameClaims.Claim? { context.claim }

    private init(from sources: Sources, context: DownloadContext) {
        self.sources = sources
        self.context = context
    }

    static func run(
        from sources: Sources, claim: NameClaims.Claim?, progress: @escaping @Sendable (TransferProgress) -> Void
    ) async throws -> DownloadedFile {
        try await ProgressQueue.relay(to: progress) { report in
            try await DownloadJob(from: sources, context: DownloadContext(for: sources, claim: claim, report: report))
                .run()
        }
    }

    private func run() async throws -> DownloadedFile {
        defer { sources.first.dropUnreadReply() }
        var path = naming.guess
        context.meter.withLock { [path] in $0.path = path }
        if naming.dependsOnReply {
            if let file = try await downloadUnderGuessedName() { return file }
            path = naming.path(given: try await sources.firstHead(context: context))
            try refusePageInPlaceOfPartialFile(beside: path)
        }
        try await claim?.waitForTurn(at: path)
        try claim?.take(path)
        let checksum = try naming.checksum(for: path, in: context.options)
        switch try PathTarget(path) {
        case .file(let target) where target == path || path == naming.guess:
            return try await FileDownload(
                givenPath: path, path: target, sources: sources, checksum: checksum, context: context
            ) { _ in }.run()
        case .device(let target) where !naming.dependsOnReply:
            return try await write(to: File.opening(target, .replace), as: path, checksum: checksum)
        case .descriptor(let number) where !naming.dependsOnReply:
            return try await write(to: File(borrowing: number, name: path), as: path, checksum: checksum)
        default:
            // Only the caller may choose a device or a link, never a server.
            throw FileError(.unwritable, path, because: "it is not a regular file")
        }
    }

    /// A file or a journal under the URL's own name spares the request that would only tell the name.
    /// Returns `nil` if there is neither, or if the server names the file otherwise.
    private func downloadUnderGuessedName() async throws -> DownloadedFile? {
        let guess = naming.guess
        guard sources.first.allowsRanges, !sources.first.hasUnreadReply,
            case .file(let target) = try? PathTarget(guess), hasTraceOfDownload(at: target),
            case .success(let checksum) = Result(catching: { try naming.checksum(for: guess, in: context.options) })
        else { return nil }
        try await claim?.waitForTurn(at: guess)
        guard claim?.isFree(guess) != false else { return nil }
        let download = FileDownload(
            givenPath: guess, path: target, sources: sources, checksum: checksum, context: context
        ) { [naming, claim] head in
            guard naming.path(given: head) == guess else { throw Renamed() }
            try claim?.take(guess)
        }
        do {
            let file = try await download.run()
            // A file that has its checksum needs no reply.
            try claim?.take(guess)
            return file
        } catch is Renamed {
            return nil
        }
    }

    private func hasTraceOfDownload(at path: String) -> Bool {
        if FileStatus(path: path)?.isRegular == true { return true }
        guard case .found(let journal) = try? Journal.load(from: FileSink.journalPath(for: path)) else { return false }
        return journal.source == sources.first.name
    }

    /// A quota page lacks the `Content-Disposition` that named the partial file, so only the folder's journals lead to that.
    /// A list does not look, since it would read its folder once for each page.
    private func refusePageInPlaceOfPartialFile(beside path: String) throws {
        guard claim == nil, let page = sources.first.unreadPage else { return }
        let source = try sources.first.info(at: 0)
        let folder = File.folder(of: path)
        for name in (try? FileManager.default.contentsOfDirectory(atPath: folder)) ?? []
        where name.hasSuffix(".part.json") {
            guard case .found(let journal) = try? Journal.load(from: name.inFolder(folder)),
                journal.source == source.name, journal.query == source.query,
                let opening = try? File(String(name.dropLast(".json".count)).inFolder(folder), .read).read(
                    upTo: 32 << 10, at: 0)
            else { continue }
            if !opening.isEmpty, !WebPage.startsLikeHTML(opening) { throw page.error }
        }
    }

    private func write(to device: File, as path: String, checksum: Checksum?) async throws -> DownloadedFile {
        context.meter.withLock { $0.path = path }
        let download = OrderedDownload(from: sources, checksum: checksum, context: context)
        for try await chunk in download.body() { try await device.send(chunk) }
        if try device.status().isBlockDevice { try device.sync() }
        return DownloadedFile(path: path, size: download.reportFinish())
    }
}
