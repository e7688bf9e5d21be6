#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// Trouble with a local file.
public struct FileError: RunnelError {
    /// What could not be done. More kinds may come, so a `switch` needs a `default`.
    public struct Kind: Hashable, Sendable {
        fileprivate let verb: String

        /// The file could not be read, or does not hold what it should.
        public static let unreadable: Kind = Kind(verb: "read")
        /// The file could not be written.
        public static let unwritable: Kind = Kind(verb: "write")
        /// Another process or task holds the file.
        public static let locked: Kind = Kind(verb: "lock")
        /// A different file has the name, and replacing it was not asked for.
        public static let exists: Kind = Kind(verb: "create")
        /// The file is larger than the limit for its kind.
        public static let tooLarge: Kind = Kind(verb: "load")
    }

    /// What the user may have meant, which the command turns into the name of a flag.
    package enum Remedy: Sendable {
        case continuePartialFile, keepPaths, saveInFolder, leaveOut
    }

    /// What could not be done.
    public let kind: Kind
    /// The file's path, as it was given.
    public let path: String
    /// The system's `errno`, where there is one.
    public let code: Int32?
    package private(set) var remedy: Remedy?
    private let reason: String

    package init(_ kind: Kind, _ path: String, because reason: String, remedy: Remedy? = nil) {
        self.kind = kind
        self.path = path
        self.reason = reason
        self.remedy = remedy
        code = nil
    }

    package init(_ kind: Kind, _ path: String, code: Int32) {
        self.kind = kind
        self.path = path
        self.code = code
        reason = systemMessage(for: code)
    }

    package static func changed(_ path: String) -> FileError {
        FileError(.unreadable, path, because: "it changed while it was sent")
    }

    package static func laterFormat(_ version: String, at path: String) -> FileError {
        FileError(.unreadable, path, because: "it has format \(version), from a later release of Runnel")
    }

    package var isMissingFile: Bool { code == ENOENT }
    /// Whether the reader of a pipe has gone.
    package var isBrokenPipe: Bool { code == EPIPE }

    /// A sentence that names the file and the cause.
    public var description: String { "Could not \(kind.verb) \(path): \(reason)." }

}

/// The system's words for an `errno`, to follow a colon.
package func systemMessage(for code: Int32) -> String {
    let text = String(cString: strerror(code))
    return text.prefix(1).lowercased() + text.dropFirst()
}
