import RunnelCore

/// A file of a list that has arrived whole and right in its first reply, and so needs no journal.
struct SmallFile: ChannelElement {
    static let sizeLimit: Int = 256 << 10

    let entry: ListEntry
    let path: String
    let bytes: Data
    let version: FileVersion
    private(set) var working: WorkingFiles

    /// More than its bytes, so that empty files are limited too.
    var cost: Int { bytes.count + (8 << 10) }

    /// Makes the entry's first request, and checks the reply.
    ///
    /// - Returns: `nil` for anything but the plainest success. The reply or the failure is then put back, for an ordinary
    ///   download to start from.
    static func fetch(_ entry: ListEntry, from source: Source, options: DownloadOptions) async throws -> SmallFile? {
        var reply: Response
        do {
            reply = try await source.send()
        } catch {
            source.putBack(.failure(error))
            return nil
        }
        guard var file = await SmallFile(entry, peekingAt: &reply, options: options) else {
            source.putBack(.success(reply))
            return nil
        }
        try await entry.claim.waitForTurn(at: file.path)
        try entry.claim.take(file.path)
        file.working = entry.claim.workingFiles(for: file.path)
        return file
    }

    private init?(_ entry: ListEntry, peekingAt response: inout Response, options: DownloadOptions) async {
        let head = response.head
        let length = head.headers.contentLength
        guard head.status == .ok, length ?? 0 <= Self.sizeLimit, !head.headers.contains(.contentRange),
            !head.headers.contains(.contentEncoding)
        else { return nil }
        let path = entry.naming.path(given: head)
        if path != entry.naming.guess, (try? await Blocking.run { ListEntry.isVacant(path) }) != true { return nil }

        let opening = await response.peek(past: Self.sizeLimit)
        guard case .success = opening.end, length == nil || length == Int64(opening.bytes.count) else { return nil }
        let version = FileVersion(head, size: length)
        do {
            let given = try entry.naming.checksum(for: path, in: options)
            if let expected = ExpectedHash(given: given, for: version) {
                var hasher = try FileHasher(expected)
                try hasher.update(opening.bytes)
                try hasher.finish(of: path)
            }
        } catch {
            return nil
        }
        self.entry = entry
        self.path = path
        working = WorkingFiles(for: path)
        bytes = opening.bytes
        self.version = version
    }
}
