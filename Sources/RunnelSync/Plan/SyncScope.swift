/// Which part of a tree is wanted. A source may use it to list less, and need not.
public struct SyncScope: Sendable {
    /// The most requests at once.
    public let jobs: Int

    private let includes: [Glob]
    private let excludes: [Glob]

    /// Makes the scope of a run with these options.
    public init(_ options: SyncOptions = SyncOptions()) {
        jobs = max(1, options.jobs)
        includes = options.includes.map(Glob.init)
        excludes = options.excludes.map(Glob.init)
    }

    /// Whether nothing under a folder is wanted. Its path ends in a slash.
    public func excludes(folder: String) -> Bool { excludes.contains { $0.matchesAll(under: folder) } }

    func contains(_ path: String) -> Bool {
        (includes.isEmpty || includes.contains { $0.matches(path) }) && !excludes.contains { $0.matches(path) }
    }

    /// The files that are wanted. It throws unless there are some, and each has a safe path of its own.
    func select(from entries: [SyncEntry], of source: String) throws -> [WantedFile] {
        var wanted: [WantedFile] = []
        var paths: Set<ExactPath> = []
        for (index, entry) in entries.enumerated() {
            let checked = Result { try LocalTree.checked(entry.path, listedBy: source) }
            guard contains((try? checked.get().text) ?? entry.path) else { continue }
            let path = try checked.get()
            guard paths.insert(path).inserted else {
                throw SyncError(
                    .badListing, "\(source) has two files with the path \"\(String(excerptOf: path.text.utf8))\".")
            }
            wanted.append(WantedFile(path: path, index: index))
        }
        if let clash = wanted.lazy.flatMap(\.path.ancestors).first(where: paths.contains) {
            throw SyncError(
                .badListing,
                "\(source) has both a file and a folder \"\(String(excerptOf: clash.text.utf8))\"; exclude one.")
        }
        guard wanted.isEmpty else { return wanted }
        let reason =
            entries.isEmpty
            ? "\(source) lists no file." : "The filters leave none of the \(entries.count) files of \(source)."
        throw SyncError(.badListing, reason)
    }
}

/// A file that the folder must have.
struct WantedFile: Sendable {
    /// Relative to the folder.
    let path: ExactPath
    /// Its place in the listing.
    let index: Int
}
