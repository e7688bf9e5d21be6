import RunnelCore

/// A file to which dead letters are appended, one line of JSON each. It may be rotated, and others may append to it.
public final class DeadLetterFile: Sendable {
    private enum Destination {
        case log(FollowedFile)
        /// A pipe or a device, which cannot be synced.
        case stream(File)
    }

    private let destination: Locked<Destination>

    /// Opens the file at `path`, or creates it.
    public init(path: String) throws {
        switch try PathTarget(path) {
        case .file: destination = Locked(.log(try FollowedFile(path: path)))
        case .device: destination = Locked(.stream(try File(path, .append)))
        case .descriptor(let number): destination = Locked(.stream(File(borrowing: number, name: path)))
        }
    }

    /// Returns when `letter` is on disk.
    @Sendable public func append(_ letter: DeadLetter) async throws {
        let line = Array(try letter.jsonLine())
        try await Blocking.run { [destination] in
            try destination.withLock { destination in
                switch destination {
                case .stream(let file):
                    try file.write(line)
                case .log(var log):
                    try log.append(line)
                    try log.file.sync()
                    // A new file's name must outlast a power cut too.
                    if log.end == line.count { File.syncFolder(of: log.file.path) }
                    destination = .log(log)
                }
            }
        }
    }
}
