#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// A log that is appended to by its path, so that it is opened anew once it has been rotated. Others may append too.
package struct FollowedFile: Sendable {
    package private(set) var file: File
    /// Whether our last write has left its line open, so that the next one continues it.
    package var isMidLine: Bool = false
    /// Where our last write has ended; before the first, the size of the file.
    package private(set) var end: Int64

    private var inode: UInt64
    private var hasWritten: Bool = false

    /// Opens the regular file at `path`, or creates it.
    package init(path: String) throws {
        guard FileStatus(path: path)?.isRegular != false else {
            throw FileError(.unwritable, path, because: "a log must be a regular file")
        }
        file = try File(path, .append)
        (inode, end) = try (file.status().inode, file.status().size)
    }

    /// The file's size; `nil` if it has been renamed or deleted.
    package var sizeAtItsPath: Int64? { FileStatus(path: file.path).flatMap { $0.inode == inode ? $0.size : nil } }

    package func isFile(at path: String) -> Bool { FileStatus(path: path)?.inode == inode }

    /// Goes to the file that is now at the path.
    package mutating func reopen() throws {
        let wasMidLine = isMidLine
        self = try FollowedFile(path: file.path)
        isMidLine = wasMidLine
    }

    /// The file has been cut, and now has `size` bytes.
    package mutating func recount(size: Int64) { (end, hasWritten) = (size, false) }

    /// Whether lines that are appended to the file, which has `size` bytes, would run into a line of someone else's.
    package func needsLineFeed(at size: Int64) -> Bool {
        guard !isMidLine, size > 0, size != end || !hasWritten else { return false }
        // A file that may not be read is taken to be in order.
        guard let last = try? File(file.path, .read).read(upTo: 1, at: size - 1).first, last != .lineFeed else {
            return false
        }
        // The file grows a page at a time during another program's write, which then ends its line by itself.
        usleep(20_000)
        return (try? file.status().size) == size
    }

    package mutating func write(_ bytes: some ContiguousBytes & BidirectionalCollection<UInt8>) throws {
        try file.write(bytes)
        end = Int64(lseek(file.descriptor, 0, SEEK_CUR))
        isMidLine = bytes.last != .lineFeed
        hasWritten = true
    }

    /// Follows a rotation, and writes `bytes`. If they are whole lines, they start on a line of their own.
    package mutating func append(_ bytes: [UInt8]) throws {
        let size = sizeAtItsPath
        if size == nil { try reopen() }
        try write(bytes.last == .lineFeed && needsLineFeed(at: size ?? end) ? [.lineFeed] + bytes : bytes)
    }
}
