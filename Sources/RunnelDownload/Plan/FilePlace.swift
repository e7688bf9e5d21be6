import RunnelCore

/// Where on disk one file goes.
struct FilePlace: Sendable {
    /// The path as it was given, and after following any links.
    let givenPath: String
    let path: String
    let working: WorkingFiles

    /// Whether a journal is there. Another program's file may have its name, but a kill can leave it empty.
    var hasJournal: Bool {
        FileStatus(linkAt: working.journal).map {
            $0.size == 0 || (try? Journal.load(from: working.journal).record) != nil
        } ?? false
    }

    /// The facts that the disk has. It blocks while it asks, and throws for anything that a rename must not replace.
    func look(sourceNames: [String] = []) throws -> DownloadFacts {
        try FileName.checkLength(of: path)
        var facts = DownloadFacts()
        if let status = try ExistingFile(path: path)?.status {
            facts.existing = .init(
                size: status.size, modified: status.modified, isAria2s: FileStatus(path: path + ".aria2") != nil)
        }
        guard FileStatus(path: working.partial)?.size ?? 0 > 0 else { return facts }
        facts.partial = .foreign
        guard FileStatus(linkAt: working.journal) != nil else { return facts }
        let journal = try Journal.load(from: working.journal).record
        let taken = journal.flatMap { sourceNames.contains($0.source) ? $0.taken : nil }
        facts.partial = .own(supersedesExisting: facts.existing.map { taken?.describes($0) == true } ?? false)
        return facts
    }

    func error(for refusal: DownloadPlan.Refusal, _ facts: DownloadFacts) -> FileError {
        switch refusal {
        case .differentFile:
            let reason =
                facts.checksum == nil ? "a different file has that name" : "it exists already, with another checksum"
            return FileError(.exists, path, because: reason, remedy: facts.continues ? nil : .continuePartialFile)
        case .aria2File:
            return FileError(.exists, path, because: "it is aria2's partial file, which may have holes")
        case .foreignPartial:
            return FileError(.exists, working.partial, because: "another program's partial file has that name")
        }
    }
}
