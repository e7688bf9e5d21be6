#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// What a path leads to, once its symbolic links have been followed.
package enum PathTarget: Equatable, Sendable {
    /// A regular file or a folder, or nothing yet.
    case file(String)
    /// A FIFO or a device, which is written in order and never replaced.
    case device(String)
    /// One of this process's descriptors, as with `/dev/stdout`. Opening it anew would lose its position.
    case descriptor(Int32)

    /// As many as Linux follows.
    private static let linkLimit: Int = 40

    package init(_ path: String) throws {
        guard !path.utf8.contains(0) else {
            throw FileError(.unwritable, path, because: "the path contains a NUL byte")
        }
        var current = path
        for _ in 0...Self.linkLimit {
            guard let status = FileStatus(linkAt: current), !status.isDirectory else {
                self = .file(current)
                return
            }
            if let number = Self.descriptor(at: current) {
                self = .descriptor(number)
                return
            }
            guard status.isLink, let link = try? FileManager.default.destinationOfSymbolicLink(atPath: current) else {
                self = status.isRegular ? .file(current) : .device(current)
                return
            }
            let folder = String(utf8: current.utf8.dropLast(current.lastComponent.utf8.count))
            current = link.hasPrefix("/") ? link : folder + link
        }
        throw FileError(.unwritable, path, code: ELOOP)
    }

    private static func descriptor(at path: String) -> Int32? {
        guard let number = path.lastComponent.decimal, let folder = resolved(File.folder(of: path)) else { return nil }
        return ["/proc/self/fd", "/dev/fd"].contains { resolved($0) == folder } ? Int32(exactly: number) : nil
    }

    /// The path without any link in it; `nil` if it leads nowhere.
    package static func resolved(_ path: String) -> String? {
        guard let text = realpath(path, nil) else { return nil }
        defer { free(text) }
        return String(cString: text)
    }
}
