import RunnelCore

/// Checks the paths that a manifest, a list or a URL gives to a file within a folder.
package enum TreePath {
    /// The path without `.` and empty components, and without its first `cutFolders` folders.
    ///
    /// - Throws: For a path that could lead out of the folder. The error starts with `subject`.
    package static func checked(_ path: String, cutFolders: Int = 0, subject: @autoclosure () -> String) throws
        -> String
    {
        let components = path.pieces(between: "/").filter { !$0.isEmpty && $0 != "." }
        if let fault = fault(of: path, components: components) {
            throw HTTPError.invalidRequest(
                "\(subject()) has the path \"\(String(excerptOf: path.utf8))\", which \(fault).")
        }
        return components.dropFirst(min(cutFolders, components.count - 1)).joined(separator: "/")
    }

    /// The decoded path of a URL, with a name of its own if it ends in a slash.
    static func of(_ target: Target, cutFolders: Int, subject: @autoclosure () -> String) throws -> String {
        let encoded = String(utf8: target.path.utf8.drop { $0 == UInt8(ascii: "/") })
        let path = String(utf8OrLatin1: PercentEncoding.decode(encoded))
        let name = path.lastComponent.isEmpty ? FileName.fallback : ""
        return try checked(path + name, cutFolders: cutFolders, subject: subject())
    }

    private static func fault(of path: String, components: [String]) -> String? {
        let startsWithDrive = path.utf8.first?.isLetter == true && path.utf8.dropFirst().starts(with: ":/".utf8)
        if path.utf8.first == UInt8(ascii: "/") || startsWithDrive { return "is absolute" }
        if components.contains("..") { return "has a .. component" }
        // Printed, it could pass for several lines or columns.
        if path.utf8.contains(where: \.isControl) { return "contains a control character" }
        return components.isEmpty || path.lastComponent.isEmpty ? "names no file" : nil
    }
}
