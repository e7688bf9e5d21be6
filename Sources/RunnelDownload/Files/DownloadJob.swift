import RunnelCore

/// One download: finds its path, has a ``Probe`` make its plan, and then performs or previews that.
actor DownloadJob {
    /// The first reply gives the file another name than the one that was assumed.
    private struct Renamed: Error {}

    private typealias HeadCheck = @Sendable (ResponseHead) throws -> Void
    /// What becomes of a plan. The check is for the first reply that comes after it.
    private typealias Conclusion<Outcome> = @Sendable (Probe, DownloadPlan, @escaping HeadCheck) async throws -> Outcome

    private let sources: Sources
    private let context: DownloadContext

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    private var naming: FileNaming { sources.naming }
    private var claim: NameClaims.Claim? { sources.entry?.claim }

    private init(from sources: Sources, report: @escaping @Sendable (TransferProgress) -> Void) {
        self.sources = sources
        context = DownloadContext(for: sources, report: report)
    }

    static func download(from sources: Sources, progress: @escaping @Sendable (TransferProgress) -> Void) async throws
        -> DownloadedFile
    {
        try await ProgressQueue.relay(to: progress) { try await DownloadJob(from: sources, report: $0).download() }
    }

    static func preview(from sources: Sources) async throws -> DownloadPreview {
        guard sources.first.allowsRanges else {
            throw HTTPError.invalidRequest("A dry run sends only GET and HEAD, since another method may change things.")
        }
        return try await DownloadJob(from: sources) { _ in }.preview()
    }

    private func download() async throws -> DownloadedFile {
        context.meter.withLock { [path = naming.guess] in $0.path = path }
        guard !naming.isPipe else { return try await writeToDevice() }
        return try await conclude { [sources, context] probe, plan, checkHead in
            try await FileDownload(
                to: probe.place, facts: probe.facts, sources: sources, context: context, checkHead: checkHead
            )
            .perform(plan)
        }
    }

    private func preview() async throws -> DownloadPreview {
        guard naming.isPipe else {
            return try await conclude { probe, plan, _ in try await probe.preview(of: plan) }
        }
        defer { sources.first.dropUnreadReply() }
        _ = try naming.checksum(for: naming.guess, in: context.options)
        let size = try await ResumeDecision.Placement(startOf: sources.firstHead(context: context)).version.size
        return DownloadPreview(state: .missing, size: size, path: naming.guess)
    }

    // MARK: The path

    private func conclude<Outcome: Sendable>(by conclusion: Conclusion<Outcome>) async throws -> Outcome {
        defer { sources.first.dropUnreadReply() }
        var path = naming.guess
        if naming.dependsOnReply {
            if let outcome = try await concludeUnderGuessedName(by: conclusion) { return outcome }
            claim?.release()
            path = naming.path(given: try await sources.firstHead(context: context))
        }
        try await claim?.waitForTurn(at: path)
        try claim?.take(path)
        let probe = try probe(at: claimPlace(at: path)) { _ in }
        return try await conclusion(probe, probe.plan()) { _ in }
    }

    /// A file or a journal under the URL's own name spares the request that would only tell the name.
    /// Returns `nil` if there is neither, or if the server names the file otherwise.
    private func concludeUnderGuessedName<Outcome: Sendable>(by conclusion: Conclusion<Outcome>) async throws
        -> Outcome?
    {
        let guess = naming.guess
        guard sources.first.allowsRanges, !sources.first.hasUnreadReply else { return nil }
        try await claim?.waitForTurn(at: guess)
        let checkName: HeadCheck = { [naming] in if naming.path(given: $0) != guess { throw Renamed() } }
        guard claim?.isFree(guess) != false, let place = try? claimPlace(at: guess), hasTraceOfDownload(at: place),
            let probe = try? probe(at: place, checkName: checkName)
        else { return nil }
        do {
            let plan = try await probe.plan()
            if case .refuse = plan { try await probe.confirmRemote() }
            let outcome = try await conclusion(probe, plan) { [claim] head in
                try checkName(head)
                try claim?.take(guess)
            }
            // A file that is current needs no reply.
            try claim?.take(guess)
            return outcome
        } catch is Renamed {
            return nil
        }
    }

    private func hasTraceOfDownload(at place: FilePlace) -> Bool {
        FileStatus(path: place.path)?.isRegular == true
            || (try? Journal.load(from: place.working.journal).record)?.source == sources.first.name
    }

    /// In a list, its working files are then this download's.
    private func claimPlace(at path: String) throws -> FilePlace {
        // Only the caller may choose a device or a link, never a server.
        guard case .file(let target) = try PathTarget(path), target == path || path == naming.guess else {
            throw FileError(.unwritable, path, because: "it is not a regular file")
        }
        return FilePlace(
            givenPath: path, path: target, working: claim?.workingFiles(for: target) ?? WorkingFiles(for: target))
    }

    private func probe(at place: FilePlace, checkName: @escaping HeadCheck) throws -> Probe {
        let checksum = try naming.checksum(for: place.givenPath, in: context.options)
        context.meter.withLock { $0.path = place.givenPath }
        return try Probe(place, checksum: checksum, sources: sources, context: context, checkName: checkName)
    }

    // MARK: A device

    private func writeToDevice() async throws -> DownloadedFile {
        let path = naming.guess
        try await claim?.waitForTurn(at: path)
        try claim?.take(path)
        let checksum = try naming.checksum(for: path, in: context.options)
        let device: File =
            switch try PathTarget(path) {
            case .descriptor(let number): File(borrowing: number, name: path)
            case .device(let target): try await File.opening(target, .replace)
            case .file: throw FileError.changedByOthers(path)
            }
        var size: Int64 = 0
        try await OrderedDownload(from: sources, checksum: checksum, context: context).body().forEach(
            outlivingReader: checksum != nil
        ) {
            try await device.send($0)
            size += Int64($0.count)
        }
        if try device.status().isBlockDevice { try device.sync() }
        context.reportFinish(size: size)
        return DownloadedFile(path: path, size: size)
    }
}
