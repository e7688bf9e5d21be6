import RunnelCore

/// The paths of the files in which a download is prepared.
struct WorkingFiles: Sendable {
    /// What they add to a name. The longest is that of the journal's draft.
    static let suffixes: [String] = [".part", ".part.json", File.draftPath(for: ""), File.draftPath(for: ".part.json")]

    private let stem: String

    /// The usual ones: `NAME.part`, `NAME.part.json` and `NAME.runnel-new`.
    init(for path: String) { stem = path }

    /// Hidden ones, for a file whose list needs one of the usual names for another file.
    init(hiddenFor path: String) {
        let name = Data(path.lastComponent.utf8)
        // Two sums, so that no two names of a folder will share them.
        let sums = [name, Data(name.reversed())].map { String(crc32(of: $0), radix: 16) }
        stem = String(path.dropLast(path.lastComponent.count)) + ".runnel-" + sums.joined(separator: "-")
    }

    var partial: String { stem + ".part" }
    var journal: String { stem + ".part.json" }
    /// Holds a whole file until it is on disk, if that needs no journal.
    var draft: String { File.draftPath(for: stem) }

    /// Removes a draft that a killed run has left.
    func removeDraft() {
        if FileStatus(linkAt: draft) != nil { try? File.locked(draft).removeAndUnlock() }
    }
}
