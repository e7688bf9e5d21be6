import Dispatch
import RunnelCore

/// Hashes a file on a queue of its own, just behind the bytes that arrive, while they are still in the page cache.
/// It reads what is on disk, so it vouches for the file and not merely for the transfer.
final class Verifier: Sendable {
    private struct State {
        var isScheduled: Bool = false
        var isStopped: Bool = false
    }

    private let path: String
    private let file: File
    private let length: @Sendable () -> Int64
    private let queue: DispatchQueue = DispatchQueue(label: "runnel.verifier")
    private let state: Locked<State> = Locked(State())
    private let hash: Locked<(hasher: FileHasher, count: Int64)>

    /// `length` says how much of `file` can be hashed by now.
    init(
        _ expected: ExpectedHash, coding: ContentCoding = ContentCoding(), file: File, path: String,
        length: @escaping @Sendable () -> Int64
    ) throws {
        self.file = file
        self.path = path
        self.length = length
        hash = Locked((try FileHasher(expected, coding: coding), 0))
    }

    /// Hashes what has arrived, in the background. A failure to read comes again in `finish`.
    func catchUp() {
        let isNeeded = state.withLock { state in
            defer { state.isScheduled = true }
            return !state.isScheduled
        }
        guard isNeeded else { return }
        queue.async { [self] in
            state.withLock { $0.isScheduled = false }
            try? advance()
        }
    }

    func stop() { state.withLock { $0.isStopped = true } }

    /// Hashes the rest, and judges it as ``FileHasher/finish(of:)`` does.
    @discardableResult
    func finish() async throws -> FileForm? {
        defer { stop() }
        return try await withTaskCancellationHandler {
            try await Blocking.run { [self] in
                try advance()
                return try hash.withLock { try $0.hasher.finish(of: path) }
            }
        } onCancel: {
            stop()
        }
    }

    private func advance() throws {
        try hash.withLock { hash in
            while case let end = length(), hash.count < end {
                guard !state.current.isStopped else { throw CancellationError() }
                let isWhole = try file.scan(hash.count..<min(end, hash.count + (4 << 20))) { bytes in
                    try hash.hasher.update(bytes)
                    hash.count += Int64(bytes.count)
                }
                guard isWhole else { throw FileError.changedByOthers(file.path) }
            }
        }
    }
}
