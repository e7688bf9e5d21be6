#if canImport(Glibc)
import CLinux
import Glibc
#else
import Darwin
#endif

extension File {
    /// Opens `path` for updating and takes its lock, which the system releases however the process ends.
    package static func locked(_ path: String) throws -> File {
        // The last holder may rename or remove the file between our open and our lock.
        for _ in 0..<8 {
            let file = try File(path, .update)
            try file.lock()
            if try file.isAtItsPath() { return file }
        }
        throw FileError(.locked, path, because: "it keeps being replaced")
    }

    /// Some network file systems have no `flock`, and some have no locks at all. Those are used without.
    package func lock() throws {
        let unsupported = [ENOLCK, ENOSYS, EOPNOTSUPP]
        for attempt in [{ flock(self.descriptor, LOCK_EX | LOCK_NB) }, { self.setRecordLock(F_WRLCK) }] {
            do {
                try Self.call(.unwritable, path, attempt)
                return
            } catch let error as FileError where error.code == EWOULDBLOCK || error.code == EACCES {
                let guarded: Substring = path.dropLast(path.hasSuffix(Self.lockSuffix) ? Self.lockSuffix.count : 0)
                throw FileError(.locked, String(guarded), because: "another process or task holds it")
            } catch let error as FileError where unsupported.contains(error.code ?? 0) {}
        }
    }

    /// A lock of the whole file that belongs to this open file, as that of `flock` does.
    private func setRecordLock(_ type: Int32) -> Int32 {
        #if canImport(Glibc)
        runnel_set_record_lock(descriptor, type)
        #else
        0
        #endif
    }

    /// Whether the path still leads to this file.
    package func isAtItsPath() throws -> Bool { try status().inode == FileStatus(path: path)?.inode }

    /// Runs `work` under the lock of `path`, waiting for its holder for up to `patience`.
    package static func withLock<Result>(
        beside path: String, patience: Duration, _ work: () async throws -> Result
    ) async throws -> Result {
        let stopwatch = Stopwatch()
        while true {
            let lock: File
            do {
                lock = try locked(lockPath(for: path))
            } catch let error as FileError where error.kind == .locked && stopwatch.elapsed < patience {
                // A blocking `flock` could not be cancelled.
                try await stopwatch.sleep(for: .milliseconds(10))
                continue
            }
            defer { lock.removeAndUnlock() }
            return try await work()
        }
    }

    /// Ends the use of a file that is only a lock. It goes first, so that nobody locks a file without a name.
    package func removeAndUnlock() {
        unlink(path)
        unlock()
    }

    /// Lets go of the lock now, however long others still refer to this object.
    package func unlock() {
        if flock(descriptor, LOCK_UN) != 0 { _ = setRecordLock(F_UNLCK) }
    }

    /// Gives `path` new contents in one step: after any crash it has the old ones or the new ones.
    /// The caller holds a lock that covers `path`.
    package static func replace(_ path: String, with data: Data, permissions: mode_t = 0o666) throws {
        let path = followingLinks(path)
        let draft = draftPath(for: path)
        unlink(draft)
        do {
            let file = try File(draft, .create, permissions: permissions)
            try file.write(data)
            try file.sync()
            try move(draft, to: path)
        } catch {
            unlink(draft)
            throw error
        }
        syncFolder(of: path)
    }

    /// Removes a file that `replace` wrote, and any draft that a crash left. Returns whether there was such a file.
    @discardableResult
    package static func removeReplaceable(_ path: String) throws -> Bool {
        try remove(draftPath(for: path))
        return try remove(path)
    }

    /// Returns whether there was a file.
    @discardableResult
    package static func remove(_ path: String) throws -> Bool {
        do {
            return try call(.unwritable, path) { unlink(path) } == 0
        } catch let error as FileError where error.code == ENOENT {
            return false
        }
    }

    package static func move(_ source: String, to destination: String) throws {
        try call(.unwritable, destination) { rename(source, destination) }
    }

    /// Returns `false`, having done nothing, if the name is taken or the file system cannot tell in the same step.
    package static func moveIfVacant(_ source: String, to destination: String) -> Bool {
        #if canImport(Glibc)
        runnel_rename_if_vacant(source, destination) == 0
        #else
        false
        #endif
    }

    /// Syncs all the files on this one's disk, with one wait. Returns whether that is known to have worked.
    package func syncFileSystem() -> Bool {
        #if canImport(Glibc)
        runnel_sync_file_system(descriptor) == 0
        #else
        false
        #endif
    }

    /// Makes a new or removed name last. Some file systems cannot, and nothing else would help there.
    package static func syncFolder(of path: String) {
        try? File(folder(of: path), .read).sync()
    }

    /// Starts writing the file to its disk without waiting. Syncing many files is then much quicker than one by one.
    package func startWriteback() {
        #if canImport(Glibc)
        runnel_start_writeback(descriptor)
        #endif
    }

    package static func folder(of path: String) -> String {
        path.withBytes { bytes in bytes.lastIndex(of: UInt8(ascii: "/")).map { String(utf8: bytes[...$0]) } ?? "." }
    }

    /// Makes a folder and its parents.
    package static func makeFolder(_ path: String) throws {
        guard !path.utf8.contains(0) else {
            throw FileError(.unwritable, path, because: "the path contains a NUL byte")
        }
        var partial = ""
        for name in path.pieces(between: "/") {
            partial += name + "/"
            if mkdir(partial, 0o777) != 0, case let code = errno, FileStatus(path: partial)?.isDirectory != true {
                throw FileError(.unwritable, path, code: code == EEXIST ? ENOTDIR : code)
            }
        }
    }

    /// Returns whether the folder was empty, and so has been removed.
    @discardableResult
    package static func removeFolderIfEmpty(_ path: String) -> Bool { rmdir(path) == 0 }

    /// Throws if no file could be made in `folder`, even after making that. It changes nothing.
    package static func checkWritable(folder: String) throws {
        var nearest = folder
        while nearest != ".", FileStatus(linkAt: String(nearest.dropLast())) == nil, nearest != "/" {
            nearest = Self.folder(of: String(nearest.dropLast()))
        }
        try call(.unwritable, folder) { access(nearest, W_OK) }
    }

    package func setModified(_ date: Date) throws {
        let seconds: Double = date.timeIntervalSince1970.rounded(.down)
        let time = timespec(tv_sec: Int(seconds), tv_nsec: Int((date.timeIntervalSince1970 - seconds) * 1e9))
        try Self.call(.unwritable, path) { futimens(descriptor, [time, time]) }
    }

    /// Continues the CRC-32 `previous` over `range`; `nil` if the file is shorter.
    package func checksum(of range: Range<Int64>, continuing previous: UInt32 = 0) throws -> UInt32? {
        var value = previous
        return try scan(range) { value = crc32(of: $0, continuing: value) } ? value : nil
    }

    /// Lends `body` the bytes of `range`, a buffer at a time. Returns `false` if the file is shorter.
    package func scan(_ range: Range<Int64>, _ body: (UnsafeRawBufferPointer) throws -> Void) throws -> Bool {
        try withUnsafeTemporaryAllocation(
            byteCount: Int(min(range.upperBound - range.lowerBound, 120 << 10)), alignment: 16
        ) { buffer in
            var offset = range.lowerBound
            while offset < range.upperBound {
                let wanted = Int(min(range.upperBound - offset, Int64(buffer.count)))
                let count = try Self.call(.unreadable, path) {
                    pread(descriptor, buffer.baseAddress, wanted, off_t(offset))
                }
                guard count > 0 else { return false }
                try body(UnsafeRawBufferPointer(rebasing: buffer[..<count]))
                offset += Int64(count)
            }
            return true
        }
    }

    /// Whether the file has `bytes` at `offset`.
    package func holds(_ bytes: Data, at offset: Int64) throws -> Bool {
        try read(upTo: bytes.count, at: offset) == bytes
    }

    package func setPermissions(_ permissions: mode_t) throws {
        try Self.call(.unwritable, path) { fchmod(descriptor, permissions) }
    }

    /// The same open file, lock and all, under the path that it has been moved to.
    package func duplicate(as path: String) throws -> File {
        File(owning: try Self.call(.unwritable, path) { fcntl(descriptor, F_DUPFD_CLOEXEC, 0) }, name: path)
    }

    /// The bytes that this process may still write to the file's disk; `nil` if that does not say.
    package var freeSpace: Int64? {
        #if canImport(Glibc)
        var info = statvfs()
        guard fstatvfs(descriptor, &info) == 0 else { return nil }
        let blockSize = Double(info.f_frsize)
        #else
        // On Apple's systems the counts of `statvfs` have 32 bits, which a large disk overflows.
        var info = statfs()
        guard fstatfs(descriptor, &info) == 0 else { return nil }
        let blockSize = Double(info.f_bsize)
        #endif
        guard info.f_blocks > 0 else { return nil }
        let freeBlocks = geteuid() == 0 ? info.f_bfree : info.f_bavail
        return Int64(min(Double(freeBlocks) * blockSize, 1e18))
    }

    /// A replaced file is locked through a file beside it. The ending is one that no file of the user's has.
    package static func lockPath(for path: String) -> String { followingLinks(path) + lockSuffix }
    package static let lockSuffix: String = ".runnel-lock"

    package static func draftPath(for path: String) -> String { path + ".runnel-new" }

    /// Renaming over a symbolic link would replace the link instead of its file.
    private static func followingLinks(_ path: String) -> String {
        guard case .file(let target) = try? PathTarget(path) else { return path }
        return target
    }
}
