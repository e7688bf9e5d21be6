#if canImport(Glibc)
import CLinux
import Glibc
#else
import Darwin
#endif

/// The new contents of a regular file, which take its place only once they are whole. Releasing it discards them.
package final class Draft: Sendable {
    package let file: File

    private let path: String
    /// What the draft is called before it takes the file's name.
    private let ownPath: String
    private let hasOwnPath: Locked<Bool>

    /// `path` is no symbolic link. An existing file passes on its mode and, where that is allowed, its owner.
    package init(replacing path: String) throws {
        var old = stat()
        let exists = stat(path, &old) == 0
        guard !exists || !FileStatus(old).isDirectory else { throw FileError(.unwritable, path, code: EISDIR) }
        if exists { try File.call(.unwritable, path) { access(path, W_OK) } }
        let folder = File.folder(of: path)
        guard !exists || access(folder, W_OK) == 0 else {
            throw FileError(
                .unwritable, path, because: "its folder is not writable, so it cannot be replaced in one step")
        }
        let ownPath = ".runnel-\(UUID())".inFolder(folder)
        let permissions: mode_t = exists ? 0o600 : 0o666
        let unnamed = Self.openUnnamed(in: folder, permissions: permissions)
        let descriptor =
            try unnamed
            ?? File.call(.unwritable, path) { open(ownPath, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, permissions) }
        self.path = path
        self.ownPath = ownPath
        file = File(owning: descriptor, name: path)
        hasOwnPath = Locked(unnamed == nil)
        guard exists else { return }
        // Only root may give a file away, and some file systems have no modes.
        if fchown(descriptor, old.st_uid, old.st_gid) != 0 { _ = fchown(descriptor, .max, old.st_gid) }
        fchmod(descriptor, old.st_mode & 0o777)
    }

    deinit {
        if hasOwnPath.current { unlink(ownPath) }
    }

    /// Gives the contents the file's name, so that after any crash it has the old ones or the new ones.
    package func commit() throws {
        try file.sync()
        if !hasOwnPath.replace(with: true) {
            let source = "/proc/self/fd/\(file.descriptor)"
            try File.call(.unwritable, path) { linkat(AT_FDCWD, source, AT_FDCWD, ownPath, AT_SYMLINK_FOLLOW) }
        }
        do {
            try File.move(ownPath, to: path)
            hasOwnPath.replace(with: false)
        } catch let error as FileError where error.code == EBUSY || error.code == EPERM {
            // The file is a mount point, or another user's in a sticky folder. It can be written, but not replaced.
            let target = try File(path, .replace)
            _ = try file.scan(0..<file.status().size) { try target.write($0) }
            try target.sync()
        }
    }

    /// A file without a name is gone even after `kill -9`. Not every file system has them, and naming one needs /proc.
    private static func openUnnamed(in folder: String, permissions: mode_t) -> Int32? {
        #if canImport(Glibc)
        guard access("/proc/self/fd", F_OK) == 0 else { return nil }
        let descriptor = open(folder, RUNNEL_UNNAMED_FILE | O_RDWR | O_CLOEXEC, permissions)
        return descriptor < 0 ? nil : descriptor
        #else
        return nil
        #endif
    }
}
