/// The paths under one folder. It keeps every access inside that, and its calls block.
struct LocalTree {
    let root: String
    /// Whether each folder that has been looked at exists.
    private var folders: [ExactPath: Bool] = [:]

    init(root: String) { self.root = root }

    /// A listed path in its plain form. It throws for one that could lead out of the folder, or to Runnel's own files.
    static func checked(_ path: String, listedBy source: String) throws -> ExactPath {
        let plain: String
        do {
            plain = try TreePath.checked(path, subject: source)
        } catch let error as HTTPError {
            throw SyncError(.badListing, error.reason)
        }
        guard !plain.asciiLowercased.hasPrefix(SyncRecord.name) else {
            throw SyncError(
                .badListing,
                "\(source) has the path \"\(String(excerptOf: path.utf8))\", which is kept for Runnel's own files.")
        }
        // The listing has that string already.
        return ExactPath(plain.utf8.count == path.utf8.count ? path : plain)
    }

    func location(of path: ExactPath) -> String { path.text.inFolder(root) }

    /// What has the path, without following a link there. It throws if no file can be written in its folder.
    mutating func status(of path: ExactPath) throws -> FileStatus? {
        for folder in path.ancestors {
            let exists = try folders[folder] ?? isFolder(folder, for: path)
            folders[folder] = exists
            guard exists else { return nil }
        }
        return FileStatus(linkAt: location(of: path))
    }

    /// Whether a file could be put at `path`, if the files in `gone` were removed.
    func isFree(_ path: ExactPath, without gone: Set<ExactPath>) -> Bool {
        let below = (try? FileManager.default.subpathsOfDirectory(atPath: location(of: path))) ?? []
        return (path.ancestors + [path] + below.map { ExactPath($0.inFolder(path.text)) }).allSatisfy {
            gone.contains($0) || FileStatus(linkAt: location(of: $0))?.isDirectory != false
        }
    }

    /// Others may have changed the folders since.
    mutating func forgetFolders() { folders = [:] }

    /// Call it after `status`.
    mutating func makeFolder(for path: ExactPath) throws {
        let ancestors = path.ancestors
        guard let last = ancestors.last, folders[last] != true else { return }
        try File.makeFolder(location(of: last))
        for folder in ancestors { folders[folder] = true }
    }

    /// Removes a file, and the folders that it leaves empty.
    mutating func remove(_ path: ExactPath) throws {
        try File.remove(location(of: path))
        for folder in path.ancestors.reversed() {
            guard File.removeFolderIfEmpty(location(of: folder)) else { break }
            folders[folder] = nil
        }
    }

    private func isFolder(_ folder: ExactPath, for path: ExactPath) throws -> Bool {
        let place = location(of: folder)
        guard let status = FileStatus(linkAt: place) else { return false }
        if status.isDirectory { return true }
        guard status.isLink, FileStatus(path: place)?.isDirectory == true else {
            throw FileError(.unwritable, location(of: path), because: "\(place) is not a folder")
        }
        guard let home = PathTarget.resolved(root), let target = PathTarget.resolved(place),
            "".inFolder(target).utf8.starts(with: "".inFolder(home).utf8)
        else { throw FileError(.unwritable, location(of: path), because: "the link \(place) leads out of \(root)") }
        return true
    }
}
