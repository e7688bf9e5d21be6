import RunnelCore

/// A temporary folder that goes when this does.
package final class Scratch: Sendable {
    package let root: String = File.temporaryPath()

    package init() throws { try File.makeFolder(root) }

    deinit { try? FileManager.default.removeItem(atPath: root) }

    package subscript(name: String) -> String { "\(root)/\(name)" }

    /// The paths of all files, relative to the folder.
    package var files: [String] {
        ((try? FileManager.default.subpathsOfDirectory(atPath: root)) ?? []).filter {
            FileStatus(path: self[$0])?.isRegular == true
        }.sorted()
    }

    @discardableResult
    package func write(_ name: String, _ data: Data) throws -> String {
        try File(self[name], .replace).write(data)
        return self[name]
    }

    @discardableResult
    package func write(_ name: String, _ text: String) throws -> String { try write(name, Data(text.utf8)) }

    package func data(_ name: String) throws -> Data { try File(self[name], .read).readAll(limit: .max) }

    package func text(_ name: String) throws -> String { String(utf8: try data(name)) }
}
