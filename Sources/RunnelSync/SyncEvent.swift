/// One change to the folder.
public struct SyncChange: Hashable, Sendable {
    /// What has been done.
    public enum Kind: String, CaseIterable, Sendable {
        /// The file is new.
        case added
        /// The file has other contents now.
        case updated
        /// The file has been removed.
        case deleted
    }

    /// What has been done.
    public let kind: Kind
    /// The path, relative to the folder.
    public let path: String

    /// Makes a change, as a stand-in for a ``Synchronizer`` does.
    public init(_ kind: Kind, path: String) {
        self.kind = kind
        self.path = path
    }
}

/// What the observer of a run is told.
public enum SyncEvent: Sendable {
    /// A request for the listing is being sent again after this failure.
    case retry(after: any Error)
    /// These changes have been made.
    case changes([SyncChange])
    /// How far the transfers have come together, ten times a second.
    case progress(DownloadListProgress)
    /// A report of one transfer; `nil` when that is over.
    case transfer(number: Int, TransferProgress?)
}

/// What a run has done.
public struct SyncSummary: Equatable, Sendable {
    /// The number of files that are new.
    public var added: Int = 0
    /// The number of files that have been replaced.
    public var updated: Int = 0
    /// The number of files that have been removed.
    public var deleted: Int = 0
    /// The number of files that were right already.
    public var unchanged: Int = 0
    /// The number of files that are not right.
    public var failed: Int = 0
    /// The size of the added and the updated files, as far as it is known.
    public var bytes: Int64 = 0

    /// Makes a summary of nothing.
    public init() {}
}
