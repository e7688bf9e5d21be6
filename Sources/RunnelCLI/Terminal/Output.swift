import Glibc
import RunnelCore

/// Where data goes. It is unbuffered, since callers write a whole chunk's worth at a time.
final class Output: Sendable {
    private let file: File
    private let draft: Draft?
    /// `nil` off a terminal, where bytes pass as they are.
    private let escaper: Locked<ControlEscaper>?
    private let onFirstWrite: Locked<(@Sendable () -> Void)?>

    convenience init(_ draft: Draft) { self.init(draft.file, draft: draft) }

    init(_ file: File = .standardOutput, draft: Draft? = nil, onFirstWrite: (@Sendable () -> Void)? = nil) {
        self.file = file
        self.draft = draft
        self.onFirstWrite = Locked(onFirstWrite)
        escaper = file.isTerminal ? Locked(ControlEscaper()) : nil
    }

    /// Returns what opens `path`, whose file is replaced only by `commit`. One that is unwritable is found now.
    static func prepare(replacing path: String) throws -> @Sendable () async throws -> Output {
        switch try PathTarget(path) {
        case .file(let target):
            let output = Output(try Draft(replacing: target))
            return { output }
        case .device(let target):
            try File.call(.unwritable, path) { access(target, W_OK) }
            // Opening a FIFO waits for its reader.
            return { Output(try await File.opening(target, .replace)) }
        case .descriptor(let number):
            return { Output(File(borrowing: number, name: path)) }
        }
    }

    /// After a failure too, so that the error or the prompt starts on a line of its own.
    deinit { try? finish() }

    func write(_ bytes: some ContiguousBytes & Collection<UInt8>) throws {
        guard !bytes.isEmpty else { return }
        if let escaper {
            try put(escaper.withLock { $0.escape(bytes) })
        } else {
            try put(bytes)
        }
        onFirstWrite.replace(with: nil)?()
    }

    /// For a command that writes large pieces.
    func enlargePipe(to size: Int) { file.enlargePipe(to: size) }

    func write(line: String) throws { try write(Array("\(line)\n".utf8)) }

    /// On a terminal, leaves the cursor at the start of a line.
    func finish() throws {
        if let rest = escaper?.withLock({ $0.finish() }) { try put(rest) }
    }

    /// Says that all has been written. Only now does a draft replace its file.
    func commit() throws {
        try finish()
        try Task.checkCancellation()
        try draft?.commit()
    }

    private func put(_ bytes: some ContiguousBytes) throws {
        do {
            try file.write(bytes)
        } catch let error as FileError where error.isBrokenPipe {
            throw Failure.readerGone
        }
    }
}
