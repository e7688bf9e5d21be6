/// A log that is appended to by its path, so that it is opened anew once it has been rotated.
package struct FollowedFile: Sendable {
    package let file: File
    private let inode: UInt64

    /// Opens the regular file at `path`, or creates it.
    package init(path: String) throws {
        guard FileStatus(path: path)?.isRegular != false else {
            throw FileError(.unwritable, path, because: "a log must be a regular file")
        }
        file = try File(path, .append)
        inode = try file.status().inode
    }

    /// The file's size; `nil` if it has been renamed or deleted.
    package var sizeAtItsPath: Int64? { FileStatus(path: file.path).flatMap { $0.inode == inode ? $0.size : nil } }

    package func isFile(at path: String) -> Bool { FileStatus(path: path)?.inode == inode }
}
