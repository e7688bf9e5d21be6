/// Which files are copied, and what may be done to the folder.
public struct SyncOptions: Sendable {
    /// If there are any, only a path that matches one of these globs is copied. `*` also matches slashes.
    public var includes: [String] = []
    /// A path that matches one of these globs is neither copied nor deleted.
    public var excludes: [String] = []
    /// Whether unchanged files that an earlier run wrote are removed once the source no longer lists them.
    public var deletes: Bool = false
    /// Whether local work is replaced, and the folder of another source is taken over.
    public var overwrites: Bool = false
    /// Whether every file is read again, to find those that have gone bad.
    public var verifies: Bool = false
    /// Whether the changes are only reported.
    public var isDryRun: Bool = false
    /// The most files at once.
    public var jobs: Int = 4
    /// The connections for one file, whether it may be a web page, and the retries, which hold for the listing too.
    public var download: DownloadOptions = DownloadOptions()

    /// Makes the default options.
    public init() {}
}
