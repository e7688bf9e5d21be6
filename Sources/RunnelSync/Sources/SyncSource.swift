/// A remote tree of files. A source only lists them; fetching, verifying and recording are the same for all.
public protocol SyncSource: Sendable {
    /// What the folder's record calls it. It has no secret, and is the same for each revision of the tree.
    var name: String { get }

    /// Lists the whole tree, or throws. The client retries by itself.
    func list(_ scope: SyncScope, by client: Client) async throws -> SyncListing
}

/// The files of a source, and how to ask for each.
public struct SyncListing: Sendable {
    /// The files.
    public var entries: [SyncEntry]
    /// Added to the client for the transfers, as for a signature.
    public var middleware: [any Middleware]
    /// Makes the GET for a file, which must bring the listed version or fail. It is asked late, so a long listing stays small.
    public var request: @Sendable (SyncEntry) -> Request

    /// Makes a listing.
    public init(
        entries: [SyncEntry], middleware: [any Middleware] = [], request: @escaping @Sendable (SyncEntry) -> Request
    ) {
        self.entries = entries
        self.middleware = middleware
        self.request = request
    }
}

/// One file of a source.
public struct SyncEntry: Sendable {
    /// The most entries that a source takes from a server, which ends a listing that has no end.
    static let limit: Int = 10_000_000

    /// Its path in the tree, with slashes.
    public let path: String
    /// Its size, if the listing has it.
    public let size: Int64?
    /// What it must hash to.
    public let checksum: Checksum?
    /// A hash that may be of something else. Only a match says anything.
    var likelyChecksum: Checksum? { mayBeMD5 ? givenVersion.map(Checksum.md5) : nil }
    var mayBeMD5: Bool = false

    private let givenVersion: String?

    /// Makes an entry.
    ///
    /// - Parameters:
    ///   - path: Its path in the tree, with slashes.
    ///   - size: Its size.
    ///   - version: Any text that changes when the file does. Without that and a checksum, each run asks the server.
    ///   - checksum: What it must hash to.
    public init(path: String, size: Int64? = nil, version: String? = nil, checksum: Checksum? = nil) {
        self.path = path
        self.size = size
        self.checksum = checksum
        givenVersion = version
    }

    /// What names its contents: its checksum, or else the version that it was given.
    public var version: String? { checksum?.description ?? givenVersion }
}

extension [SyncEntry] {
    func checkLength() throws {
        guard count > SyncEntry.limit else { return }
        throw SyncError(.badListing, "The listing has more than \(SyncEntry.limit) files.")
    }
}
