import RunnelCore
import RunnelFiles

/// A download whose path is known: deals with what has that name, tries the sources, verifies, and renames.
final class NamedDownload {
    /// Ends the transfer early, with success.
    private struct AlreadyCurrent: Error {
        let size: Int64
    }

    private let path: String
    private let sources: [Source]
    private let checksum: Checksum?
    private let context: DownloadContext
    private var firstReply: Response?
    private var checkHead: ((ResponseHead) throws -> Void)?
    /// Why the bytes on disk cannot be used. They are dropped once a reply can replace them.
    private var staleness: String?

    init(path: String, sources: [Source], checksum: Checksum?, context: DownloadContext) {
        self.path = path
        self.sources = sources
        self.checksum = checksum
        self.context = context
    }

    /// `reply` answers a plain request to the first source. `checkHead` sees each reply that is about to be used.
    func run(startingWith reply: Response? = nil, checkHead: ((ResponseHead) throws -> Void)? = nil) async throws
        -> DownloadedFile
    {
        (firstReply, self.checkHead) = (reply, checkHead)
        defer { firstReply?.body.discard() }
        let existing: ExistingFile? = try ExistingFile(path: path)
        if let existing, let checksum {
            context.enter(.verifying)
            if try await existing.matches(checksum) {
                return DownloadedFile(path: path, size: existing.size, wasCurrent: true)
            }
        }
        var partial: PartialFile = try PartialFile(destination: path, context: context)
        do {
            staleness = try await partial.recover { context.enter(.verifying) }
            // Only another checksum can show that the first was mistyped, and the bytes are right.
            if let failed = partial.failedChecksum, checksum?.description ?? failed == failed {
                staleness = "The partial file has failed its checksum."
            }
            if let existing, context.options.resumesByOverlap, partial.held.count == 0 {
                partial = try await takeUp(existing, replacing: partial)
            }
            try await fill(partial)
            let size: Int64 = try await partial.finish(overwriting: context.options.overwrites)
            await partial.close(keepingBytes: false)
            return DownloadedFile(path: path, size: size)
        } catch let current as AlreadyCurrent {
            await partial.close(keepingBytes: partial.version == nil)
            return DownloadedFile(path: path, size: current.size, wasCurrent: true)
        } catch {
            // Nobody has mistyped the server's own digest, so bytes that fail it are of no use to a later run.
            await partial.close(keepingBytes: checksum != nil || !(error is ChecksumError))
            throw error
        }
    }

    /// Makes a partial `NAME` of another program's the partial file, if its end is the server's.
    private func takeUp(_ existing: ExistingFile, replacing partial: PartialFile) async throws -> PartialFile {
        firstReply.moveOut()?.body.discard()
        let source: Source = sources[0]
        let version: FileVersion? = try await context.retrying(source) {
            try await existing.version(continuedBy: source, over: context.transport)
        }
        guard let version, existing.size != version.size || checksum == nil else {
            guard context.options.overwrites else { throw FileError.different(path) }
            return partial
        }
        if existing.size == version.size {
            // Its end alone is too little to refuse a replacement that was asked for.
            if context.options.overwrites { return partial }
            throw AlreadyCurrent(size: existing.size)
        }
        staleness = nil
        return try await partial.adoptDestination(as: version, source: source.name, context: context)
    }

    /// Under a checksum all sources work together first. Then, or else, each is tried alone.
    private func fill(_ partial: PartialFile) async throws {
        if let checksum, staleness == nil, partial.isWhole,
            (try? await verify(partial, by: Verifier(checksum, partial: partial))) != nil
        {
            return
        }
        var passes: ArraySlice<[Source]> =
            (checksum != nil && sources.count > 1 ? [sources] : []) + sources.map { [$0] }
        var failure: (any Error)?
        var restarted: Set<String> = []
        while let pass = passes.popFirst() {
            do {
                return try await fetch(from: pass, into: partial)
            } catch let error as ChecksumError {
                (failure, staleness) = (error, "The bytes do not match the checksum.")
                if let checksum { partial.markFailed(checksum) }
                if partial.joining == nil {
                    passes.removeAll { $0[0].name == partial.source }
                } else if pass.count == 1, restarted.insert(pass[0].name).inserted {
                    passes.insert(pass, at: passes.startIndex)
                }
            } catch let error as HTTPError where !passes.isEmpty && !error.isTotalTimeout {
                failure = failure ?? error
                context.enter(.waiting, because: error.reason)
            } catch let error as HTTPError {
                throw error.isTotalTimeout ? error : failure ?? error
            }
        }
        throw failure ?? CancellationError()
    }

    private func fetch(from pass: [Source], into partial: PartialFile) async throws {
        let fetch: RangeFetch = RangeFetch(
            from: pass, into: partial, checksum: checksum, staleness: staleness, context: context, accept: accept)
        defer { staleness = fetch.staleness }
        do {
            try await fetch.run(startingWith: firstReply.moveOut())
            try await verify(partial, by: fetch.verifier)
        } catch {
            fetch.verifier?.stop()
            throw error
        }
    }

    private func verify(_ partial: PartialFile, by verifier: Verifier?) async throws {
        guard let verifier else { return }
        context.meter.withLock { $0.completed = partial.held.count }
        context.enter(.verifying)
        try await verifier.finish()
    }

    /// Looks at a reply before any of its bytes are stored.
    private func accept(_ head: ResponseHead, version: FileVersion) throws {
        try checkHead?(head)
        guard let existing = try ExistingFile(path: path) else { return }
        // A date that is too fresh to be a validator is no reason to refuse a replacement that was asked for.
        if checksum == nil, existing.hasSizeAndTime(of: version), version.hasSettledDate || !context.options.overwrites
        {
            throw AlreadyCurrent(size: existing.size)
        }
        guard !context.options.overwrites else { return }
        let isKnownToDiffer: Bool =
            checksum != nil || version.size.map { $0 != existing.size || version.lastModified != nil } == true
        throw isKnownToDiffer
            ? FileError.different(path)
            : FileError(
                .exists, path,
                because: "a file has that name, and the server gives no way to tell whether it is current")
    }
}

extension HTTPError {
    var isTotalTimeout: Bool {
        guard case .transport(let failure) = self else { return false }
        return failure.setting == .totalTimeout
    }
}
