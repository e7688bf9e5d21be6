import Glibc
import RunnelCore

/// The bytes of a file or a pipe as they come. Waiting for them can be cancelled.
struct FileChunks: AsyncSequence, AsyncIteratorProtocol, Sendable {
    private let file: File

    init(_ file: File) { self.file = file }

    /// Whether `next` would return without waiting.
    var isReady: Bool { isReadable(within: 0) }

    func makeAsyncIterator() -> FileChunks { self }

    func next() async throws -> Data? {
        var isReady = isReady
        while !isReady, !Task.isCancelled { isReady = try await Blocking.run { isReadable(within: 100) } }
        try Task.checkCancellation()
        let chunk = try file.read(upTo: 256 << 10)
        return chunk.isEmpty ? nil : chunk
    }

    private func isReadable(within milliseconds: Int32) -> Bool {
        var wanted = pollfd(fd: file.descriptor, events: Int16(POLLIN), revents: 0)
        return poll(&wanted, 1, milliseconds) > 0
    }
}

extension File {
    static let standardOutput: File = File(borrowing: STDOUT_FILENO, name: "standard output")
    static let standardError: File = File(borrowing: STDERR_FILENO, name: "standard error")

    var isTerminal: Bool { isatty(descriptor) == 1 }

    /// All of a list. Waiting for a pipe can be cancelled.
    func text() async throws -> Data {
        try await Blocking.runAbandoningIfCancelled { try TextFile.contents(of: self) }
    }

}
