/// Why a folder is no copy of its source.
public struct SyncError: RunnelError {
    /// What went wrong. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable {
        private let name: String

        /// The listing cannot be read, has no wanted file, or has a path that is not safe. Nothing has been changed.
        public static let badListing: Kind = Kind(name: "badListing")
        /// The folder is a copy of another source. Nothing has been changed.
        public static let otherSource: Kind = Kind(name: "otherSource")
        /// Some files have failed. The others have been copied, and nothing more has been deleted.
        public static let failedFiles: Kind = Kind(name: "failedFiles")
    }

    /// What went wrong.
    public let kind: Kind
    /// A sentence that says so.
    public let description: String
    /// The first 1,000 files that have failed, by path. Local work that was left alone is a `FileError` of the kind `exists`.
    public internal(set) var failures: [(path: String, error: any Error)] = []
    /// What has been done all the same.
    public internal(set) var summary: SyncSummary = SyncSummary()

    /// Makes an error, as a source of your own does for a listing that it cannot read.
    public init(_ kind: Kind, _ description: String) {
        self.kind = kind
        self.description = description
    }
}
