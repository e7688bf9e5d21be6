import RunnelCore

/// What a download would do, learnt without changing anything on disk.
public struct DownloadPreview: Equatable, Sendable {
    /// What the download would find.
    public enum State: String, Sendable {
        /// It would fetch the whole file.
        case missing
        /// It would carry on from a partial file.
        case partial
        /// It would leave the file alone.
        case current
        /// It would fail, or with ``DownloadOptions/overwrites`` replace a file.
        case different
    }

    /// What the download would find.
    public let state: State
    /// The size of a current file; otherwise that on the server, where it tells.
    public let size: Int64?
    /// Where the file would go.
    public let path: String

    /// Makes a preview, as a stand-in for a ``Downloader`` does.
    public init(state: State, size: Int64?, path: String) {
        self.state = state
        self.size = size
        self.path = path
    }
}

extension Probe {
    /// Sends the request with which the plan would begin, and so fails where that would.
    func preview(of plan: DownloadPlan) async throws -> DownloadPreview {
        let version = if case .keep = plan { FileVersion() } else { try await confirmRemote() }
        let state: DownloadPreview.State =
            switch plan {
            case .keep: .current
            case .fetch: .missing
            case .takeUp: .partial
            case .resume: try wouldResume(version) ? .partial : .missing
            case .replace: facts.overwrites ? .different : .missing
            case .replaceUnlessEqual: try await hasServersBytes() ? .current : .different
            case .refuse: .different
            }
        if state != .current, state != .different { try File.checkWritable(folder: File.folder(of: place.path)) }
        return DownloadPreview(
            state: state, size: state == .current ? facts.existing?.size : version.size, path: place.givenPath)
    }
}
