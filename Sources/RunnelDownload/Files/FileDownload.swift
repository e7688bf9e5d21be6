import RunnelCore

/// A download to a regular file whose path is known: deals with what has that name, fills `NAME.part`, and renames it.
actor FileDownload {
    /// What is to be done about the file that has the name.
    private enum Plan {
        case keep(size: Int64)
        /// There is none, or it is to be replaced.
        case download
        /// Only the new bytes will tell whether it is current.
        case downloadAndCompare(ExistingFile)
        /// It is another program's partial file, of this version.
        case continuePartial(FileVersion)
    }

    /// The path as it was given, and after following any links.
    private let givenPath: String
    private let path: String
    private let sources: Sources
    private let checksum: Checksum?
    private let context: DownloadContext
    private let checkHead: @Sendable (ResponseHead) throws -> Void

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    private var overwrites: Bool { context.options.overwrites }

    /// `checkHead` sees the server's first answer before anything is concluded from it.
    init(
        givenPath: String, path: String, sources: Sources, checksum: Checksum?, context: DownloadContext,
        checkHead: @escaping @Sendable (ResponseHead) throws -> Void
    ) {
        self.givenPath = givenPath
        self.path = path
        self.sources = sources
        self.checksum = checksum
        self.context = context
        self.checkHead = checkHead
    }

    func run() async throws -> DownloadedFile {
        context.meter.withLock { $0.path = givenPath }
        var plan = Plan.download
        if let existing = try ExistingFile(path: path) { plan = try await self.plan(for: existing) }
        guard case .keep(let size) = plan else {
            return try await StoppingDownloads.run(locking: path) { [plan] in try await download(by: plan) }
        }
        removeLeftovers()
        context.reportFinish(size: size, of: nil, as: givenPath)
        return DownloadedFile(path: givenPath, size: size, wasCurrent: true)
    }

    // MARK: A file that has the name

    private func plan(for existing: ExistingFile) async throws -> Plan {
        if let checksum {
            context.enter(.verifying)
            if try await existing.matches(checksum) { return .keep(size: existing.size) }
        }
        let continuesFile = try mayContinue()
        if checksum == nil,
            let head = try await existing.headThatShowsItCurrent(from: sources.first, overwrites: overwrites)
        {
            try checkHead(head)
            return .keep(size: existing.size)
        }
        if continuesFile, let plan = try await plan(takingUp: existing) { return plan }
        if checksum != nil, overwrites { return .download }

        let head = try await sources.firstHead(context: context)
        try checkHead(head)
        switch checksum == nil ? existing.verdict(given: head, overwrites: overwrites) : .different {
        case .current:
            return .keep(size: existing.size)
        case .different:
            return try replacement()
        case .unknown where overwrites:
            return .downloadAndCompare(existing)
        case .unknown:
            let isCurrent = try await existing.matches(sources, given: head, context: context)
            return try isCurrent ? .keep(size: existing.size) : replacement()
        }
    }

    private func replacement() throws -> Plan {
        if overwrites { return .download }
        let reason = checksum == nil ? "a different file has that name" : "it exists already, with another checksum"
        throw FileError(
            .exists, path, because: reason, remedy: context.options.resumesByOverlap ? nil : .continuePartialFile)
    }

    private func mayContinue() throws -> Bool {
        guard context.options.resumesByOverlap, sources.first.allowsRanges else { return false }
        guard FileStatus(path: path + ".aria2") != nil else {
            return FileStatus(path: FileSink.path(for: path))?.size ?? 0 == 0
        }
        guard overwrites else {
            throw FileError(.exists, path, because: "it is aria2's partial file, which may have holes")
        }
        return false
    }

    /// Compares the end of another program's file with the server's. Returns `nil` if all of it has to be compared.
    private func plan(takingUp existing: ExistingFile) async throws -> Plan? {
        let source = sources.first
        source.dropUnreadReply()
        let head = try await context.retrying(source) { try await existing.headOfFile(continuedBy: source) }
        guard let head, let version = ResumeDecision.Placement(head)?.version else {
            // The name may not be this file's after all.
            if sources.naming.dependsOnReply { try checkHead(await sources.firstHead(context: context)) }
            return try replacement()
        }
        try checkHead(head)
        guard existing.size == version.size else { return .continuePartial(version) }
        guard checksum == nil else { return try replacement() }
        guard version.lastModified != nil else { return nil }
        // Its end alone is too little to refuse a replacement that was asked for.
        return overwrites ? .download : .keep(size: existing.size)
    }

    /// A run may have been stopped just after its rename, or while it fetched a version that has since been withdrawn.
    private func removeLeftovers() {
        guard case .found(let journal) = try? Journal.load(from: FileSink.journalPath(for: path)),
            journal.source == sources.first.name
        else { return }
        try? FileSink(destination: path, checksum: nil, context: context).close(keepingBytes: false)
    }

    // MARK: The partial file

    private func download(by plan: Plan) async throws -> DownloadedFile {
        if givenPath != path { try? FileSink.movePartialFile(from: givenPath, to: path) }
        var sink = try FileSink(destination: path, checksum: checksum, context: context)
        do {
            var staleness = try sink.recover { context.enter(.verifying) }
            if !overwrites, !sink.hasJournal { try await protectForeignBytes(in: sink) }
            if case .continuePartial(let version) = plan {
                let source = try sources.first.info(at: 0)
                let provenance = Provenance(
                    source: source.name, query: source.query, version: version, joining: .overlap)
                sink = try sink.adoptDestination(as: provenance, context: context)
                staleness = nil
            }
            try await Failover(
                sources: sources.all, sink: sink, checksum: checksum, context: context, checkFirstHead: checkHead
            ).fill(staleness: staleness)
            let file = try finish(sink, by: plan)
            sink.close(keepingBytes: false)
            return file
        } catch {
            // Nobody has mistyped the server's own hash, so bytes that fail it are of no use to a later run.
            sink.close(keepingBytes: checksum != nil || !(error is ChecksumError))
            throw error
        }
    }

    /// Browsers use `NAME.part` too. One that starts as this file does is taken to be an earlier try at it.
    private func protectForeignBytes(in sink: FileSink) async throws {
        let theirs = try sink.opening()
        guard !theirs.isEmpty else { return }
        try checkHead(await sources.firstHead(context: context))
        let source = sources.first
        let ours = try await context.retrying(source) {
            var reply = try await source.send()
            let opening = await reply.response.peek(past: theirs.count - 1)
            try opening.end?.get()
            source.putBack(.success(reply))
            return opening.bytes
        }
        guard ours.starts(with: theirs) else {
            throw FileError(.exists, sink.file.path, because: "another program's partial file has that name")
        }
    }

    private func finish(_ sink: FileSink, by plan: Plan) throws -> DownloadedFile {
        let version = sink.contents.provenance?.version
        if case .downloadAndCompare(let existing) = plan, (try? existing.matches(sink.file)) == true {
            context.reportFinish(size: existing.size, of: nil, as: givenPath)
            return DownloadedFile(path: givenPath, size: existing.size, wasCurrent: true)
        }
        let size = try sink.finish(overwriting: overwrites)
        // A list that was killed may have left a draft of this file.
        let draft = File.draftPath(for: path)
        if FileStatus(linkAt: draft) != nil { try? File.locked(draft).removeAndUnlock() }
        context.reportFinish(size: size, of: version, as: givenPath)
        return DownloadedFile(path: givenPath, size: size)
    }
}
