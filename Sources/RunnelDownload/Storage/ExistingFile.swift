import RunnelCore

/// A file that has the download's name already.
struct ExistingFile {
    private let path: String
    private let status: FileStatus

    /// Returns `nil` if there is none, and throws for anything that a rename must not replace.
    init?(path: String) throws {
        guard let status = FileStatus(path: path) ?? FileStatus(linkAt: path) else { return nil }
        guard status.isRegular else { throw FileError(.unwritable, path, because: "it is not a regular file") }
        (self.path, self.status) = (path, status)
    }

    var size: Int64 { status.size }

    func hasSizeAndTime(of version: FileVersion) -> Bool {
        size == version.size && version.modificationDate.map { abs(status.modified.timeIntervalSince($0)) < 1 } == true
    }

    func matches(_ checksum: Checksum) async throws -> Bool {
        do {
            try await Verifier(checksum, file: File(path, .read), path: path) { [size] in size }.finish()
            return true
        } catch is ChecksumError {
            return false
        }
    }

    /// The server's version of the file, if this one ends with the same bytes as that has there; otherwise `nil`.
    func version(continuedBy source: Source, over transport: any Transport) async throws -> FileVersion? {
        let file: File = try File(path, .read)
        var position: Int64 = max(0, size - DownloadContext.overlap)
        repeat {
            let response: Response = try await source.send(over: transport, from: size > 0 ? position : nil, to: size)
            guard response.head.status.isSuccess, let placement = ResumeDecision.Placement(response.head),
                placement.start <= position,
                placement.version.size ?? .max >= size
            else { return nil }
            var reached: Int64 = placement.start
            for try await chunk in response.body {
                let piece: Data = chunk.prefix(Int(clamping: size - reached))
                guard try file.read(upTo: piece.count, at: reached) == piece else { return nil }
                reached += Int64(piece.count)
                if reached == size, placement.end != size { break }
            }
            if reached == size { return placement.version }
            guard reached > position else { return nil }
            position = reached
        } while true
    }
}

extension FileError {
    static func different(_ path: String) -> FileError {
        FileError(.exists, path, because: "a different file has that name")
    }
}
