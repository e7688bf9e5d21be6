import RunnelCore

/// Gathers the facts about one file until they give a plan. It changes nothing on disk.
///
/// A reply that has the whole file stays with its source, and goes on to be the download.
actor Probe {
    let place: FilePlace
    private(set) var facts: DownloadFacts

    private let sources: Sources
    private let context: DownloadContext
    private let checkName: @Sendable (ResponseHead) throws -> Void

    nonisolated var unownedExecutor: UnownedSerialExecutor { context.queue.asUnownedSerialExecutor() }

    private var source: Source { sources.first }

    private var existing: ExistingFile {
        get throws {
            guard let file = try ExistingFile(path: place.path) else { throw FileError.changedByOthers(place.path) }
            return file
        }
    }

    /// `checkName` throws if a reply gives the file another name.
    init(
        _ place: FilePlace, checksum: Checksum?, sources: Sources, context: DownloadContext,
        checkName: @escaping @Sendable (ResponseHead) throws -> Void
    ) throws {
        self.place = place
        self.sources = sources
        self.context = context
        self.checkName = checkName
        facts = try place.look(sourceNames: sources.all.map(\.name))
        facts.checksum = checksum
        facts.overwrites = context.options.overwrites
        facts.continues = context.options.resumesByOverlap && sources.first.allowsRanges
    }

    func plan() async throws -> DownloadPlan {
        while true {
            do throws(DownloadFacts.Question) {
                return try DownloadPlan(facts)
            } catch {
                try await find(error)
            }
        }
    }

    /// What the reply that would be the download says.
    @discardableResult
    func confirmRemote() async throws -> FileVersion {
        if let remote = facts.remote, remote.isConfirmed { return remote.version }
        let head = try await sources.firstHead(context: context)
        try checkName(head)
        let remote = remote(of: try ResumeDecision.Placement(startOf: head).version, isConfirmed: true)
        facts.remote = remote
        return remote.version
    }

    func hasServersBytes() async throws -> Bool {
        try await compare(existing, as: facts.remote?.form ?? .asSent, onlyStart: false)
    }

    /// Whether the bytes of `NAME.part` would be kept, now that the server has `version`.
    func wouldResume(_ version: FileVersion) throws -> Bool {
        guard let journal = try Journal.load(from: place.working.journal).record, journal.isSound, !journal.held.isEmpty
        else { return false }
        let settings = context.options.settings(hasChecksum: facts.checksum != nil, window: nil)
        guard try journal.provenance.reasonNotToResume(from: source.info(at: 0), settings) == nil else { return false }
        let held = journal.file
        let fits =
            (held.size == nil || held.size == version.size)
            && (settings.hasChecksum || !held.isContradicted(by: version))
        guard held.validator == nil || settings.hasChecksum ? fits : held.mismatch(with: version) == nil else {
            return false
        }
        return try journal.staleness(of: File(place.working.partial, .read), under: facts.checksum) == nil
    }

    private func find(_ question: DownloadFacts.Question) async throws {
        let answer: Bool
        switch question {
        case .remote:
            return try await glance()
        case .reply:
            return _ = try await confirmRemote()
        case .hash(let checksum):
            context.enter(.verifying)
            answer = try await existing.matches(checksum)
        case .gzipTrailer:
            answer = try await hasGzipTrailer(of: existing)
        case .bytes:
            answer = try await hasServersBytes()
        case .start(inFull: true):
            try await confirmRemote()
            answer = try await compare(existing, as: .asSent, onlyStart: true)
        case .start(inFull: false):
            answer = try await endsAsServers(existing)
        case .foreignPartial:
            answer = try await startsAsServers(File(place.working.partial, .read))
        }
        facts.answers[question] = answer
    }

    // MARK: The server

    /// Learns the server's version without its body, where that cannot spend the link.
    private func glance() async throws {
        guard let head = try await headWithoutBody(),
            !head.headers.isLabelledHTML || sources.naming.kind(given: head).isHTML,
            !ExpectedHash.isWithheld(by: head), (try? checkName(head)) != nil,
            let version = ResumeDecision.Placement(head)?.version
        else { return _ = try await confirmRemote() }
        facts.remote = remote(of: version, isConfirmed: false)
    }

    private func headWithoutBody() async throws -> ResponseHead? {
        guard source.allowsRanges, !source.mayBeSigned, !source.hasUnreadReply else { return nil }
        if let head = try await source.head() { return head }
        // A time that came from a server is a whole second. If it is the server's no more, the reply has the whole file.
        guard let existing = facts.existing, case let seconds = existing.modified.timeIntervalSince1970,
            seconds == seconds.rounded(),
            !source.hasUnreadReply
        else { return nil }
        return try await source.headOfRefusal(past: existing.size, if: HTTPDate.format(existing.modified))
    }

    private func remote(of version: FileVersion, isConfirmed: Bool) -> DownloadFacts.Remote {
        DownloadFacts.Remote(
            version: version, form: FileKind(name: place.givenPath).form(of: version.coding), isConfirmed: isConfirmed)
    }

    // MARK: Comparing

    /// The last eight bytes of gzip data are the CRC-32 and the size of what it holds (RFC 1952, section 2.3.1).
    private func hasGzipTrailer(of existing: ExistingFile) async throws -> Bool {
        guard let version = facts.remote?.version, let size = version.size, size > 8,
            version.coding.names.first.map(ContentCoding.gzipNames.contains) == true,
            version.coding.names.count == 1, source.allowsRanges, !source.hasUnreadReply, !source.mayBeSigned,
            let trailer = try await source.sample(size - 8..<size)
        else { return false }
        return try await trailer == existing.gzipTrailer()
    }

    private func compare(_ existing: ExistingFile, as form: FileForm, onlyStart: Bool) async throws -> Bool {
        guard facts.remote?.version.validator == nil else {
            let download = OrderedDownload(from: sources, checksum: nil, form: form, context: context)
            return try await existing.matches(download.body(), onlyStart: onlyStart)
        }
        // Without a validator a comparison cannot resume, but it can start again.
        let source = source
        return try await context.retrying(source) {
            let response = try await source.send()
            let coding = form == .decoded ? response.head.headers.contentCoding : ContentCoding()
            let body = ResponseBody(source: coding.decoding(response.body.makeAsyncIterator()))
            return try await existing.matches(body, onlyStart: onlyStart)
        }
    }

    /// The version that goes on is the one whose bytes were compared.
    private func endsAsServers(_ existing: ExistingFile) async throws -> Bool {
        let source = source
        guard let head = try await context.retrying(source, { try await existing.headOfFile(continuedBy: source) }),
            var version = ResumeDecision.Placement(head)?.version
        else { return false }
        try checkName(head)
        if let earlier = facts.remote?.version, version.digest == nil, !earlier.isContradicted(by: version) {
            (version.digest, version.digestHeader) = (earlier.digest, earlier.digestHeader)
        }
        facts.remote = remote(of: version, isConfirmed: false)
        return true
    }

    private func startsAsServers(_ partial: File) async throws -> Bool {
        let theirs = try partial.read(upTo: Int(OverlapCheck.length), at: 0)
        try await confirmRemote()
        let source = source
        let ours = try await context.retrying(source) {
            var response = try await source.send()
            let opening = await response.peek(past: theirs.count - 1)
            try opening.end?.get()
            source.putBack(.success(response))
            return opening.bytes
        }
        return ours.starts(with: theirs)
    }
}
