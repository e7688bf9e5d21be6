import RunnelCore

/// A file that has the download's name already, and the ways to tell whether it is the server's.
struct ExistingFile: Sendable {
    /// What a reply's head says of it.
    enum Verdict {
        case current, different
        /// Only its bytes can tell.
        case unknown
    }

    let path: String
    private let status: FileStatus

    /// Returns `nil` if there is none, and throws for anything that a rename must not replace.
    init?(path: String) throws {
        guard let status = FileStatus(linkAt: path) else { return nil }
        guard status.isRegular else {
            throw FileError(
                .unwritable, path, because: "it is not a regular file", remedy: status.isDirectory ? .saveInFolder : nil
            )
        }
        self.path = path
        self.status = status
    }

    var size: Int64 { status.size }

    // MARK: By its size and time

    func verdict(given head: ResponseHead, overwrites: Bool) -> Verdict {
        guard let version = ResumeDecision.Placement(head)?.version, let serverSize = version.size else {
            return .unknown
        }
        guard serverSize == size else { return .different }
        guard version.lastModified != nil else { return .unknown }
        return hasTime(of: version, overwrites: overwrites) ? .current : .different
    }

    /// A head that shows the file to be current, if the server gives one without a body.
    ///
    /// HEAD comes first, since it gives the size and the time at once. A 304 has no size, and need not mean more than that
    /// the local file is newer.
    func headThatShowsItCurrent(from source: Source, overwrites: Bool) async throws -> ResponseHead? {
        // A time that came from a server is a whole second.
        let seconds = status.modified.timeIntervalSince1970
        guard seconds == seconds.rounded(), source.allowsRanges, !source.hasUnreadReply else { return nil }
        if let head = try await source.head() {
            return verdict(given: head, overwrites: overwrites) == .current ? head : nil
        }
        guard var head = try await source.notModified(since: status.modified) else { return nil }
        head.headers.fill(from: [.lastModified: HTTPDate.format(status.modified)])
        guard hasTime(of: FileVersion(head, size: nil), overwrites: overwrites) else { return nil }
        return try await hasServersSize(at: source) ? head : nil
    }

    /// Asks for what follows this file's end, if the date is still its own. The refusal of that gives the size without a body.
    private func hasServersSize(at source: Source) async throws -> Bool {
        let rest = RangeRequest(start: size, ifRange: HTTPDate.format(status.modified))
        do {
            let response = try await source.send(rest).response
            response.body.discard()
            guard response.head.status == .rangeNotSatisfiable else { return false }
            return response.head.headers[.contentRange].flatMap(ContentRange.init)?.total == size
        } catch let error as HTTPError where !error.isTotalTimeout {
            return false
        }
    }

    /// A date that is too fresh to be a validator is no reason to refuse a replacement that was asked for.
    private func hasTime(of version: FileVersion, overwrites: Bool) -> Bool {
        guard let date = version.modificationDate, version.hasSettledDate || !overwrites else { return false }
        return abs(status.modified.timeIntervalSince(date)) < 1
    }

    // MARK: By its bytes

    func matches(_ checksum: Checksum) async throws -> Bool {
        do {
            try await Verifier(ExpectedHash(checksum: checksum), file: open(), path: path) { [size] in size }.finish()
            return true
        } catch is ChecksumError {
            return false
        }
    }

    /// Compares the file with the server's bytes, whose reply has `head`.
    func matches(_ sources: Sources, given head: ResponseHead, context: DownloadContext) async throws -> Bool {
        guard FileVersion(head, size: nil).validator == nil else {
            return try await matches(OrderedDownload(from: sources, checksum: nil, context: context).body())
        }
        // Without a validator a comparison cannot resume, but it can start again.
        let source = sources.first
        return try await context.retrying(source) { try await matches(source.send().response.body) }
    }

    /// Reads `body` up to its first difference from the file.
    private func matches(_ body: ResponseBody) async throws -> Bool {
        let file = try await open()
        var position: Int64 = 0
        for try await chunk in body {
            guard try await Blocking.run({ [position] in try file.holds(chunk, at: position) }) else { return false }
            position += Int64(chunk.count)
        }
        return position == size
    }

    /// Blocks while it reads both files.
    func matches(_ other: File) throws -> Bool {
        let file = try File(path, .read)
        guard try file.status().size == other.status().size else { return false }
        var position: Int64 = 0
        while case let chunk = try other.read(upTo: 1 << 20, at: position), !chunk.isEmpty {
            try Task.checkCancellation()
            guard try file.holds(chunk, at: position) else { return false }
            position += Int64(chunk.count)
        }
        return true
    }

    /// The head of the server's file, if this one ends with the same bytes as that has there; otherwise `nil`.
    func headOfFile(continuedBy source: Source) async throws -> ResponseHead? {
        let file = try await open()
        var position = max(0, size - OverlapCheck.length)
        while true {
            let response = try await source.send(size > 0 ? RangeRequest(start: position, end: size) : nil).response
            guard response.head.status.isSuccess, let placement = ResumeDecision.Placement(response.head),
                placement.start <= position, placement.version.size ?? .max >= size
            else { return nil }
            var reached = placement.start
            for try await chunk in response.body {
                let piece = chunk.prefix(Int(clamping: size - reached))
                guard try await Blocking.run({ [reached] in try file.holds(piece, at: reached) }) else { return nil }
                reached += Int64(piece.count)
                if reached == size, placement.end != size { break }
            }
            if reached == size { return response.head }
            guard reached > position else { return nil }
            position = reached
        }
    }

    private func open() async throws -> File { try await Blocking.run { try File(path, .read) } }
}

extension FileError {
    static func different(_ path: String) -> FileError {
        FileError(.exists, path, because: "a different file has that name")
    }
}
