/// Lists a tree by following the links of its HTML indexes.
struct IndexCrawler: Sendable {
    /// What a link under the root leads to.
    private struct Link {
        /// Relative to the root, and decoded. A folder's ends in a slash.
        let path: String
        /// The whole path of its URL, as the server wrote it.
        let location: String
    }

    private static let depthLimit: Int = 64

    /// Its path ends in a slash.
    let root: Request
    let scope: SyncScope
    let client: Client

    func list(startingWith page: Data) async throws -> SyncListing {
        var entries: [SyncEntry] = []
        // Only of the files whose names would not encode back to them, such as those in Latin-1.
        var locations: [ExactPath: String] = [:]
        var seen: Set<[UInt8]> = [PercentEncoding.decode(root.target.path)]
        // The last comes first, so that folders without end soon reach the limit.
        var folders: [Link] = []
        var found: [Link]? = try links(in: page, at: root.target)
        try await withThrowingTaskGroup(of: [Link].self) { group in
            var runningCount = 0
            while let links = found {
                for link in links where seen.insert(PercentEncoding.decode(link.location)).inserted {
                    guard link.path.utf8.last != UInt8(ascii: "/") else {
                        if !scope.excludes(folder: link.path) { folders.append(link) }
                        continue
                    }
                    entries.append(SyncEntry(path: link.path))
                    if link.location != location(of: link.path) { locations[ExactPath(link.path)] = link.location }
                }
                guard seen.count <= SyncEntry.limit else {
                    throw SyncError(.badListing, "The index has more than \(SyncEntry.limit) links.")
                }
                while runningCount < scope.jobs, let folder = folders.popLast() {
                    group.addTask { try await self.links(in: folder) }
                    runningCount += 1
                }
                found = try await group.next()
                runningCount -= 1
            }
        }
        return SyncListing(entries: entries) { [locations] in
            var request = request(for: locations[ExactPath($0.path)] ?? location(of: $0.path))
            // A download takes any page for a file with such a name.
            request.call.refusesSignInPage = FileKind(name: $0.path).isHTML
            return request
        }
    }

    private func location(of path: String) -> String { root.target.path + PercentEncoding.encode(path: path) }

    private func request(for location: String) -> Request {
        var request = root
        request.target.path = location
        return request
    }

    private func links(in folder: Link) async throws -> [Link] {
        let request = request(for: folder.location)
        guard folder.path.utf8.count(where: { $0 == UInt8(ascii: "/") }) <= Self.depthLimit else {
            throw SyncError(.badListing, "The folders under \(root.target) are more than \(Self.depthLimit) deep.")
        }
        let (page, head) = try await client.data(for: request)
        // The links of another place would all be passed over, and the folder taken for empty.
        guard link(to: head.target)?.path == folder.path else {
            throw SyncError(.badListing, "The folder \(request.target) has been redirected to \(head.target).")
        }
        return try links(in: page, at: request.target)
    }

    private func links(in html: Data, at url: Target) throws -> [Link] {
        let page = IndexPage(Array(html))
        guard page.isWholeIndex else {
            throw SyncError(
                .badListing,
                "The page at \(url)\(page.titled) is not the whole index of a folder; exclude it as FOLDER/ if it has none."
            )
        }
        return page.references.compactMap { url.resolving($0).flatMap(link) }
    }

    /// `nil` unless it stays under the root.
    private func link(to url: Target) -> Link? {
        let (start, whole) = (PercentEncoding.decode(root.target.path), PercentEncoding.decode(url.path))
        guard url.origin == root.target.origin, url.query == nil, whole.starts(with: start) else { return nil }
        let path = String(utf8OrLatin1: Array(whole.dropFirst(start.count)))
        guard !path.pieces(between: "/").contains(where: { $0 == ".." || $0 == "." }) else { return nil }
        return Link(path: path, location: url.path)
    }
}
