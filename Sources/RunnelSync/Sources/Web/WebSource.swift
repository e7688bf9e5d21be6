/// A folder on a web server, listed by its HTML index or by a checksum list.
public struct WebSource: SyncSource {
    private let request: Request

    /// Makes a source. Each request has the headers and the options of this one.
    ///
    /// A URL that ends in a slash, or is redirected to one that does, is an index. Any other is a checksum list.
    public init(_ request: Request) { self.request = request }

    /// The URL without its query and credentials.
    public var name: String {
        let path = request.target.path
        return (request.target.origin?.description ?? "") + path.dropLast(path.hasSuffix("/") ? 1 : 0)
    }

    /// Reads the list, or the index and those below it.
    public func list(_ scope: SyncScope, by client: Client) async throws -> SyncListing {
        let request = client.located(request)
        let (data, head) = try await client.data(for: request)
        guard !head.target.path.lastComponent.isEmpty else {
            var folder = try request.moved(to: head.target)
            folder.target.query = nil
            if folder.target.path.isEmpty { folder.target.path = "/" }
            // Servers send those who ask for a folder that has gone to one above it.
            guard !request.target.path.dropLast().hasPrefix(folder.target.path) else {
                throw SyncError(.badListing, "The folder \(request.target) has been redirected to \(head.target).")
            }
            return try await IndexCrawler(root: folder, scope: scope, client: client).list(startingWith: data)
        }
        var entries: [SyncEntry] = []
        do {
            try DownloadList.read(manifest: data, at: request.target) {
                entries.append(SyncEntry(path: $0, checksum: $1))
            }
        } catch let error as FileError {
            throw SyncError(.badListing, "\(error) A URL without a final slash is read as a checksum list.")
        }
        // The files are beside the URL that was given, even if that leads to a CDN.
        return SyncListing(entries: entries) { entry in
            var file = request
            file.target.query = nil
            file.target.path = File.folder(of: request.target.path) + PercentEncoding.encode(path: entry.path)
            return file
        }
    }
}
