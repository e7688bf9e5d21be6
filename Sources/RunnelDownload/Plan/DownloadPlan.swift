import RunnelCore

/// What is to be done for one file. It is a pure function of the facts, so a dry run and a real one cannot disagree.
enum DownloadPlan: Equatable, Sendable {
    typealias Question = DownloadFacts.Question

    enum Refusal: Equatable, Sendable {
        case differentFile, aria2File, foreignPartial
    }

    /// The existing file is current. It gets the date, if there is one, so that the next run need not compare it.
    case keep(dating: Date?)
    case fetch
    /// Carry on from `NAME.part`, as far as the server allows.
    case resume
    /// Carry on from the existing file, which is the start of this version.
    case takeUp(FileVersion)
    case replace
    /// Only the new bytes will tell whether the existing file is current.
    case replaceUnlessEqual
    case refuse(Refusal)

    /// What the evidence says of the existing file.
    private enum Verdict { case current, different, unknown }

    /// Throws the question whose answer it needs next.
    init(_ facts: DownloadFacts) throws(Question) {
        if let existing = facts.existing {
            self = try Self.plan(for: existing, facts)
        } else if case .own = facts.partial {
            self = .resume
        } else if facts.partial == .foreign, !facts.overwrites {
            // Browsers use `NAME.part` too. One that starts as this file does is taken to be an earlier try at it.
            self = try facts.answer(to: .foreignPartial) ? .fetch : .refuse(.foreignPartial)
        } else {
            self = .fetch
        }
    }

    private static func plan(for existing: DownloadFacts.Existing, _ facts: DownloadFacts) throws(Question)
        -> DownloadPlan
    {
        let verdict = try verdict(on: existing, facts)
        if verdict == .current { return .keep(dating: nil) }
        if facts.continues, let plan = try continuation(of: existing, facts) { return plan }
        // A reply for the whole file would only be dropped for a range.
        if verdict == .different, facts.overwrites, case .own = facts.partial { return .replace }

        guard let remote = facts.remote, remote.isConfirmed else { throw .reply }
        if facts.overwrites { return verdict == .different ? .replace : .replaceUnlessEqual }
        guard verdict == .unknown, try facts.answer(to: .bytes) else { return .refuse(.differentFile) }
        return .keep(dating: remote.version.modificationDate)
    }

    private static func verdict(on existing: DownloadFacts.Existing, _ facts: DownloadFacts) throws(Question) -> Verdict
    {
        if let checksum = facts.checksum { return try facts.answer(to: .hash(checksum)) ? .current : .different }
        guard let remote = facts.remote else { throw .remote }
        let version = remote.version
        // A date that is too fresh to be a validator is no reason to refuse a replacement that was asked for.
        let trustsDate = version.hasSettledDate || !facts.overwrites
        let hasDate =
            trustsDate && version.modificationDate.map { abs(existing.modified.timeIntervalSince($0)) < 1 } == true

        // The server's size and hash are those of the encoded bytes.
        if remote.form == .decoded {
            guard hasDate else { return .unknown }
            return try facts.answer(to: .gzipTrailer) ? .current : .unknown
        }
        if let size = version.size, size != existing.size { return .different }
        if let hash = version.offeredHash { return try facts.answer(to: .hash(hash.checksum)) ? .current : .different }
        return hasDate && version.size != nil ? .current : .unknown
    }

    /// The plan for an existing file that is a partial download; `nil` if it is not that.
    private static func continuation(of existing: DownloadFacts.Existing, _ facts: DownloadFacts) throws(Question)
        -> DownloadPlan?
    {
        if existing.isAria2s { return facts.overwrites ? nil : .refuse(.aria2File) }
        if facts.partial == .own(supersedesExisting: true) { return .resume }
        guard facts.partial == nil else { return nil }
        guard let remote = facts.remote else { throw .remote }
        let version = remote.version
        let isShorter = existing.size < version.size ?? .max
        let lacksOnlyDecoding = remote.form == .decoded && existing.size == version.size
        guard isShorter || lacksOnlyDecoding else { return nil }
        guard existing.size > 0 else { return .replace }

        // wget gives a partial file the server's own date. Any other must have been written after that second.
        let isOfThisVersion = version.modificationDate.map { existing.modified == $0 || existing.modified >= $0 + 1 }
        let willBeHashed = facts.checksum != nil || version.digest != nil
        let isVouchedFor = isOfThisVersion ?? willBeHashed
        return try facts.answer(to: .start(inFull: !isVouchedFor)) ? .takeUp(version) : nil
    }
}
