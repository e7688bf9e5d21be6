/// What has become of each file of a run.
struct SyncTally {
    private static let failureLimit: Int = 1000

    private(set) var summary = SyncSummary()
    /// The places in the listing of the wanted files that are right now.
    private(set) var settled: Set<Int> = []

    private var unreported: [SyncChange] = []
    private var failures: [(path: String, error: any Error)] = []
    private var roomForPages: Int = 4 << 20

    /// `kind` is `nil` for a file that was right already.
    mutating func settle(_ file: WantedFile, as kind: SyncChange.Kind?, size: Int64? = nil) {
        settled.insert(file.index)
        guard let kind else { return summary.unchanged += 1 }
        if kind == .added { summary.added += 1 } else { summary.updated += 1 }
        // A listing may state any size.
        summary.bytes += min(max(size ?? 0, 0), .max - summary.bytes)
        unreported.append(SyncChange(kind, path: file.path.text))
    }

    mutating func noteDeletion(of path: ExactPath) {
        summary.deleted += 1
        unreported.append(SyncChange(.deleted, path: path.text))
    }

    mutating func fail(_ path: ExactPath, with error: any Error) {
        summary.failed += 1
        if failures.count < Self.failureLimit { failures.append((path.text, error.keepingPage(within: &roomForPages))) }
    }

    mutating func takeChanges() -> [SyncChange] {
        defer { unreported = [] }
        return unreported
    }

    /// Success needs each of the wanted files to have been seen to be right.
    func verdict(wantedCount: Int) throws -> SyncSummary {
        guard summary.failed > 0 || settled.count < wantedCount else { return summary }
        var error = SyncError(.failedFiles, "\(max(summary.failed, 1)) of \(wantedCount) files failed.")
        error.failures = failures.sorted { $0.path < $1.path }
        error.summary = summary
        throw error
    }
}
