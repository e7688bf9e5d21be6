#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// An open file whose failures are ``FileError``s. Releasing it closes it, which also lets go of its lock.
package final class File: Sendable {
    package enum Mode: Sendable {
        case read
        /// Write from the start, dropping what was there.
        case replace
        /// Write at the end.
        case append
        /// Read and write anywhere. A symbolic link is refused, since others may guess such a file's name.
        case update
        /// Write a file that must not exist yet.
        case create
    }

    package let path: String
    package let descriptor: Int32
    private let isOwned: Bool

    package init(_ path: String, _ mode: Mode, permissions: mode_t = 0o666) throws {
        let kind: FileError.Kind = mode == .read ? .unreadable : .unwritable
        guard !path.withBytes({ $0.contains(0) }) else {
            throw FileError(kind, path, because: "the path contains a NUL byte")
        }
        let flags: Int32 =
            switch mode {
            case .read: O_RDONLY
            case .replace: O_WRONLY | O_CREAT | O_TRUNC
            case .append: O_WRONLY | O_CREAT | O_APPEND
            case .update: O_RDWR | O_CREAT | O_NOFOLLOW
            case .create: O_RDWR | O_CREAT | O_EXCL
            }
        // Asked first, since opening may create or truncate the file.
        guard Descriptors.canOpen(1) else { throw FileError(kind, path, code: EMFILE) }
        descriptor = try Self.call(kind, path) { open(path, flags | O_CLOEXEC, permissions) }
        self.path = path
        isOwned = true
    }

    /// Wraps a descriptor that stays open, such as standard output. Messages call it `name`.
    package init(borrowing descriptor: Int32, name: String) {
        self.descriptor = descriptor
        path = name
        isOwned = false
    }

    /// Takes over a descriptor, such as a pipe's.
    package init(owning descriptor: Int32, name: String) {
        self.descriptor = descriptor
        path = name
        isOwned = true
    }

    deinit {
        if isOwned { close(descriptor) }
    }

    /// Whether two paths are equal, or lead to one regular file.
    package static func isSame(_ first: String, _ second: String) -> Bool {
        guard let one = FileStatus(path: first), let other = FileStatus(path: second) else { return first == second }
        return one.isRegular && one.inode == other.inode && one.device == other.device
    }

    package func status() throws -> FileStatus {
        var info = stat()
        try Self.call(.unreadable, path) { fstat(descriptor, &info) }
        return FileStatus(info)
    }

    /// Reads up to `count` bytes at `offset`, or else from the current position. The result is empty at the end.
    package func read(upTo count: Int, at offset: Int64? = nil) throws -> Data {
        // Not `Data(count:)`, which would first fill it with zeros.
        guard let buffer = malloc(max(count, 1)) else { throw FileError(.unreadable, path, code: ENOMEM) }
        do {
            let size = try transfer(.unreadable, when: POLLIN) {
                if let offset { return pread(descriptor, buffer, count, off_t(offset)) }
                return systemRead(descriptor, buffer, count)
            }
            return Data(bytesNoCopy: realloc(buffer, max(size, 1)) ?? buffer, count: size, deallocator: .free)
        } catch {
            free(buffer)
            throw error
        }
    }

    /// Reads the rest of a file that is expected to be small.
    package func readAll(limit: Int) throws -> Data {
        var tooLarge: FileError {
            FileError(.tooLarge, path, because: "it is larger than the limit of \(limit.asSize)")
        }
        guard try status().size <= limit else { throw tooLarge }
        var data = Data()
        while case let piece = try read(upTo: 64 << 10), !piece.isEmpty {
            data += piece
            guard data.count <= limit else { throw tooLarge }
        }
        return data
    }

    /// Writes all of `bytes` at `offset`, or else at the current position.
    package func write(_ bytes: some ContiguousBytes, at offset: Int64? = nil) throws {
        try bytes.withUnsafeBytes { buffer in
            var done = 0
            while let start = buffer.baseAddress?.advanced(by: done), done < buffer.count {
                done += try transfer(.unwritable, when: POLLOUT) {
                    if let offset { return pwrite(descriptor, start, buffer.count - done, off_t(offset) + off_t(done)) }
                    return systemWrite(descriptor, start, buffer.count - done)
                }
            }
        }
    }

    package func truncate(to length: Int64) throws {
        try Self.call(.unwritable, path) { ftruncate(descriptor, off_t(length)) }
    }

    /// Returns once what was written would outlast a power cut.
    package func sync() throws {
        #if !canImport(Glibc)
        // On Apple's systems `fsync` leaves the bytes in the drive's cache. Some file systems can do no better.
        if fcntl(descriptor, F_FULLFSYNC) == 0 { return }
        #endif
        try Self.call(.unwritable, path) { fsync(descriptor) }
    }

    /// A path in the temporary folder that nothing else has.
    package static func temporaryPath() -> String {
        FileManager.default.temporaryDirectory.appending(path: "runnel-\(UUID())").path
    }

    /// Makes a system call, again if a signal interrupts it.
    @discardableResult
    package static func call<Result: SignedInteger>(
        _ kind: FileError.Kind, _ path: String, _ body: () -> Result
    ) throws -> Result {
        while true {
            let result = body()
            if result >= 0 { return result }
            if errno != EINTR { throw FileError(kind, path, code: errno) }
        }
    }

    /// A parent process may have left a standard stream non-blocking.
    private func transfer(_ kind: FileError.Kind, when event: Int32, _ body: () -> Int) throws -> Int {
        while true {
            do {
                return try Self.call(kind, path, body)
            } catch let error as FileError where error.code == EAGAIN {
                var wanted = pollfd(fd: descriptor, events: Int16(event), revents: 0)
                poll(&wanted, 1, -1)
            }
        }
    }
}

// Inside `File`, its own methods hide these two.
private func systemRead(_ descriptor: Int32, _ buffer: UnsafeMutableRawPointer?, _ count: Int) -> Int {
    read(descriptor, buffer, count)
}

private func systemWrite(_ descriptor: Int32, _ buffer: UnsafeRawPointer, _ count: Int) -> Int {
    write(descriptor, buffer, count)
}
