import RunnelCore

/// How a download uses its servers, and deals with what is on disk. Its time and rate limits are the request's.
public struct DownloadOptions: Sendable {
    /// The most ranges at once, each on its own connection and of at least 1 MiB.
    /// By default up to four, of at least 16 MiB.
    public var connections: Int?
    /// What the file must hash to. With it, a download resumes whenever the size agrees, and mirrors work together.
    public var checksum: Checksum?
    /// Where to look up ``checksum`` by the file's name. A file that the list lacks fails.
    public var checksumList: ChecksumList?
    /// Other URLs of the same file. Credentials go only to those of the request's own origin.
    public var mirrors: [String] = []
    /// Whether a different file of the same name is replaced, once the new one is whole.
    public var overwrites: Bool
    /// Whether to take up a partial `NAME` that curl or wget left, and to resume without a validator.
    /// Either way, the last 64 KiB are compared with the server's first.
    public var resumesByOverlap: Bool = false
    /// The tries, for each source. Progress means holding more of the file than ever before.
    public var retry: RetryPolicy
    /// Supplies the request for each try and range after the first, as a signed link that expires needs.
    public var renewRequest: (@Sendable () async throws -> Request)?

    /// Asked before a name is used, so that the downloads of one list do not share any.
    var claim: (@Sendable (_ path: String) async throws -> Void)?
    /// Told before each change to the disk. A test throws from it.
    package var willChangeDisk: @Sendable (DiskChange) throws -> Void = { _ in }
    /// The least bytes for a connection, which a test makes small.
    package var smallestShare: Int64?

    /// Makes options.
    public init(
        connections: Int? = nil, checksum: Checksum? = nil, overwrites: Bool = false,
        retry: RetryPolicy = RetryPolicy(limit: 5)
    ) {
        self.connections = connections
        self.checksum = checksum
        self.overwrites = overwrites
        self.retry = retry
    }
}

/// The steps by which a download changes the disk.
package enum DiskChange: Equatable, Sendable {
    case write(Range<Int64>)
    case truncate, sync, saveJournal, removeJournal, rename
}
