#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// What `stat` says of a file.
package struct FileStatus: Equatable, Sendable {
    package let size: Int64
    package let modified: Date
    package let inode: UInt64
    package let device: UInt64
    /// The bytes that the file takes on disk, which for a sparse one are fewer than its size.
    package let allocatedSize: Int64
    package let permissions: mode_t
    private let format: mode_t

    init(_ info: stat) {
        #if canImport(Glibc)
        let time = info.st_mtim
        #else
        let time: timespec = info.st_mtimespec
        #endif
        size = Int64(info.st_size)
        modified = Date(timeIntervalSince1970: Double(time.tv_sec) + Double(time.tv_nsec) / 1e9)
        inode = UInt64(info.st_ino)
        device = UInt64(truncatingIfNeeded: info.st_dev)
        allocatedSize = Int64(info.st_blocks) * 512
        permissions = info.st_mode & 0o777
        format = info.st_mode & S_IFMT
    }

    /// Returns `nil` if nothing can be found at `path`.
    package init?(path: String) {
        var info = stat()
        guard stat(path, &info) == 0 else { return nil }
        self.init(info)
    }

    /// Does not follow a symbolic link.
    package init?(linkAt path: String) {
        var info = stat()
        guard lstat(path, &info) == 0 else { return nil }
        self.init(info)
    }

    /// Whether the size and the modification time are equal, which is all that shows a change without reading.
    package func hasSameContents(as other: FileStatus) -> Bool { size == other.size && modified == other.modified }

    package var isRegular: Bool { format == S_IFREG }
    package var isDirectory: Bool { format == S_IFDIR }
    package var isLink: Bool { format == S_IFLNK }
    package var isBlockDevice: Bool { format == S_IFBLK }
    package var isPipeOrSocket: Bool { format == S_IFIFO || format == S_IFSOCK }
}
