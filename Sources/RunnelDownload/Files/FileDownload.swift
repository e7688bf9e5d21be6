import RunnelCore

/// Carries out a plan for a regular file: fills `NAME.part`, and gives the whole file its name.
actor FileDownload {
    private let place: FilePlace
    private let facts: DownloadFacts
    private let sources: Sources
    private let context: DownloadContext
    private let checkHead: @Sendable (ResponseHead) throws -> Void

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    /// `checkHead` sees the server's first answer before anything is written from it.
    init(
        to place: FilePlace, facts: DownloadFacts, sources: Sources, context: DownloadContext,
        checkHead: @escaping @Sendable (ResponseHead) throws -> Void
    ) {
        self.place = place
        self.facts = facts
        self.sources = sources
        self.context = context
        self.checkHead = checkHead
    }

    func perform(_ plan: DownloadPlan) async throws -> DownloadedFile {
        let file: DownloadedFile
        switch plan {
        case .refuse(let refusal):
            throw place.error(for: refusal, facts)
        case .keep(let date):
            file = keep(dating: date).of(facts.remote?.version)
            removePartialFile()
        case .fetch, .resume, .takeUp, .replace, .replaceUnlessEqual:
            file = try await StoppingDownloads.run(locking: place.path) { try await download(by: plan) }
        }
        place.working.removeDraft()
        context.reportFinish(size: file.size)
        return file
    }

    private func keep(dating date: Date?) -> DownloadedFile {
        // Another user's file may be current too.
        if let date { try? File(place.path, .read).setModified(date) }
        return DownloadedFile(path: place.givenPath, size: facts.existing?.size ?? 0, wasCurrent: true)
    }

    /// A run may have been stopped just after its rename, or while it fetched a version that has since been withdrawn.
    private func removePartialFile() {
        // Another program's files may have these names. Ours have a journal, unless the run ended before its first byte.
        let isBare =
            FileStatus(linkAt: place.working.partial)?.size == 0 && FileStatus(linkAt: place.working.journal) == nil
        guard isBare || place.hasJournal else { return }
        try? FileSink(at: place, checksum: nil, context: context).close(keepingBytes: false)
    }

    private func download(by plan: DownloadPlan) async throws -> DownloadedFile {
        if place.givenPath != place.path { try? FileSink.movePartialFile(fromLinkOf: place) }
        var sink = try FileSink(at: place, checksum: facts.checksum, context: context)
        do {
            var staleness = try sink.recover { context.enter(.verifying) }
            if case .takeUp(let version) = plan {
                let source = try sources.first.info(at: 0)
                let provenance = Provenance(
                    source: source.name, query: source.query, version: version, joining: .overlap)
                sink = try sink.takeUpDestination(as: provenance, context: context)
                staleness = nil
            }
            try await Failover(
                sources: sources.all, sink: sink, checksum: facts.checksum, context: context, checkFirstHead: checkHead
            ).fill(staleness: staleness)
            let file = try finish(sink, by: plan)
            sink.close(keepingBytes: false)
            return file
        } catch {
            // Nobody has mistyped the server's own hash, so bytes that fail it are of no use to a later run.
            sink.close(keepingBytes: facts.checksum != nil || !(error is ChecksumError))
            throw error
        }
    }

    private func finish(_ sink: FileSink, by plan: DownloadPlan) throws -> DownloadedFile {
        let version = sink.contents.provenance?.version ?? FileVersion()
        let form = sink.verifiedForm ?? FileKind(name: place.givenPath).form(of: version.coding)
        let whole = try form == .decoded ? sink.decode(version.coding) : sink.file
        defer { if whole !== sink.file, (try? whole.isAtItsPath()) == true { whole.removeAndUnlock() } }
        if plan == .replaceUnlessEqual, (try? ExistingFile(path: place.path)?.matches(whole)) == true {
            return keep(dating: version.modificationDate).of(version)
        }
        let size = try sink.finish(as: whole, overwriting: facts.overwrites || plan == .replace)
        return DownloadedFile(path: place.givenPath, size: size).of(version)
    }
}
