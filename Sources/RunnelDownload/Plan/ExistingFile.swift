import RunnelCore

/// A file that has the download's name already, and the ways to compare it with the server's.
package struct ExistingFile: Sendable {
    let path: String
    package let status: FileStatus

    /// Returns `nil` if there is none, and throws for anything that a rename must not replace.
    package init?(path: String) throws {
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

    package func matches(_ checksum: Checksum) async throws -> Bool {
        do {
            try await Verifier(ExpectedHash(checksum: checksum), file: open(), path: path) { [size] in size }.finish()
            return true
        } catch is ChecksumError {
            return false
        }
    }

    /// What gzip would end with, if it packed this file.
    func gzipTrailer() async throws -> Data {
        let file = try await open()
        let sum = try await Blocking.run { [size] in try file.checksum(of: 0..<size) }
        return [sum ?? 0, UInt32(truncatingIfNeeded: size)].map(\.littleEndian).withUnsafeBytes { Data($0) }
    }

    /// Reads `body` up to its first difference from the file. With `onlyStart`, it may go on past the file's end.
    package func matches(_ body: ResponseBody, onlyStart: Bool) async throws -> Bool {
        let file = try await open()
        var position: Int64 = 0
        for try await chunk in body {
            let piece = onlyStart ? chunk.prefix(Int(clamping: size - position)) : chunk
            guard try await Blocking.run({ [position] in try file.holds(piece, at: position) }) else { return false }
            position += Int64(piece.count)
            if onlyStart, position == size { break }
        }
        return position == size
    }

    /// Blocks while it reads both files.
    package func matches(_ other: File) throws -> Bool {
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
            let response = try await source.send(RangeRequest(start: position, end: size))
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
