import RunnelCore

/// One file of a list of downloads.
public struct DownloadItem: Sendable {
    /// The request for the whole file.
    public var request: Request
    /// Where the file goes.
    public var destination: DownloadDestination
    /// What the file must hash to. Without one, ``DownloadOptions/checksumList`` is asked.
    public var checksum: Checksum?
    /// Other URLs of this file.
    public var mirrors: [String]

    /// Where a list file names it, such as "line 7 of urls.txt".
    public internal(set) var place: String?

    /// The file's path within a tree, by which a checksum list knows it.
    var listedPath: String?

    /// Makes an item.
    public init(
        _ request: Request, to destination: DownloadDestination, checksum: Checksum? = nil, mirrors: [String] = []
    ) {
        self.request = request
        self.destination = destination
        self.checksum = checksum
        self.mirrors = mirrors
    }

    /// Makes an item for a URL, or a path under the base URL. It goes to `path`, or into it if that ends in a slash.
    public init(_ url: String, to path: String, checksum: Checksum? = nil, mirrors: [String] = []) {
        self.init(
            .get(url), to: path.hasSuffix("/") ? .folder(path) : .file(path), checksum: checksum, mirrors: mirrors)
    }
}

extension DownloadItem {
    /// Where the file goes, unless the server's reply names it otherwise.
    public var expectedPath: String { FileNaming(self, at: request.target, options: DownloadOptions()).guess }
}

/// How one download of a list has ended.
public struct DownloadOutcome: Sendable {
    /// The item's place in the list, from 0.
    public let index: Int
    /// The item.
    public let item: DownloadItem
    /// The file, which is whole and safely on disk, or why there is none.
    public let result: Result<DownloadedFile, any Error>
}

extension DownloadOutcome: ChannelElement {
    /// An error may hold a server's page, so few of those wait for a slow reader.
    @usableFromInline package var cost: Int { if case .success = result { 1 } else { 16 } }
}

extension DownloadOptions {
    /// These options with the item's own checksum and mirrors in place of theirs.
    func applying(_ item: DownloadItem) -> DownloadOptions {
        var options = self
        options.checksum = item.checksum
        options.mirrors = item.mirrors
        return options
    }
}
