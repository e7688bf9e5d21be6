import RunnelCore

/// How a download uses its servers, and deals with what is on disk. Its time and rate limits are the request's.
public struct DownloadOptions: Sendable {
    /// The most ranges at once, each on its own connection and of at least 1 MiB.
    /// By default a file has up to four, of at least 16 MiB, and bytes that are read in order have one.
    public var connections: Int?
    /// What the file must hash to. With it, a download resumes whenever the size agrees, and mirrors work together.
    public var checksum: Checksum?
    /// Where to look up ``checksum`` by the file's name. A file that the list lacks fails.
    public var checksumList: ChecksumList?
    /// Other URLs of the same file. Bound headers and credentials go only to those of the request's own origin.
    public var mirrors: [String] = []
    /// Whether a different file of the same name is replaced, once the new one is whole.
    public var overwrites: Bool
    /// Whether to finish a partial `NAME` that curl or wget left, and to resume without a validator.
    /// The last 64 KiB are compared with the server's first, or all of a `NAME` that may be of an older version.
    public var resumesByOverlap: Bool = false
    /// The tries, for each source. Progress means holding more of the file than ever before.
    public var retry: RetryPolicy
    /// Supplies the request for each try and range after the first, as a signed link that expires needs.
    public var renewRequest: (@Sendable () async throws -> Request)?
    /// Whether a web page is saved even though neither the file's name nor the checksum asks for it.
    /// Otherwise such a reply is taken for a sign-in or quota page, and is an error.
    public var allowsHTML: Bool = false
    /// Whether a file in a folder is named after the last URL of a redirect, if there is no `Content-Disposition`.
    public var trustsServerNames: Bool = false
    /// Whether a file in a folder is named by `Content-Disposition`. Without that, the URL names it.
    public var usesContentDisposition: Bool = true

    package var tuning: DownloadTuning = DownloadTuning()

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

extension DownloadOptions {
    /// How far the transfer may get ahead of an ordered reader. The engine's buffers come on top.
    var window: Int64 { tuning.window ?? (connections ?? 1 > 1 ? 40 << 20 : 4 << 20) }

    func settings(hasChecksum: Bool, window: Int64?) -> DownloadMachine.Settings {
        DownloadMachine.Settings(
            connections: max(connections ?? (window == nil ? tuning.defaultConnections : 1), 1),
            smallestShare: tuning.smallestShare ?? (connections == nil ? 16 << 20 : 1 << 20),
            waitsForPace: connections == nil,
            hasChecksum: hasChecksum,
            resumesByOverlap: resumesByOverlap, restartLimit: max(retry.limit, 1), window: window)
    }
}

/// The settings that only lists and tests change.
package struct DownloadTuning: Sendable {
    /// The most ranges at once unless `connections` is set. A list with many jobs lowers it.
    var defaultConnections: Int = 4
    /// The least bytes for a connection.
    package var smallestShare: Int64?
    /// How far the transfer may get ahead of an ordered reader.
    package var window: Int64?
    /// Told before each change to the disk. A test throws from it.
    package var willChangeDisk: @Sendable (DiskChange) throws -> Void = { _ in }
}

/// The steps by which a download changes the disk.
package enum DiskChange: Equatable, Sendable {
    case write(Range<Int64>)
    case truncate, sync, saveJournal, removeJournal, rename
}
