import RunnelCore
import RunnelDigest

/// An unfinished upload, and the state of the file that it is of.
struct TusRecord: StoredRecord, Sendable {
    static let currentVersion: Int = 1

    var version: Int = currentVersion
    let url: String
    let size: Int64
    /// Seconds since 1970, with their fraction.
    let modified: Double
    /// Set if the last PATCH has failed, so that the server's having all the bytes is no success.
    var hasFailed: Bool?
}

/// The record for one file and one server, locked for as long as this lives. Without a folder it keeps nothing.
final class TusStore: Sendable {
    private let place: (path: String, lock: File)?

    init(folder: String?, file: String, creation: Target) throws {
        guard let folder else {
            place = nil
            return
        }
        let absolute = file.hasPrefix("/") ? file : FileManager.default.currentDirectoryPath + "/" + file
        let components = absolute.pieces(between: "/").filter { !$0.isEmpty && $0 != "." }
        // The query is part of it, since it may say where the file goes. Only the hash is stored.
        let key =
            "\(creation.origin?.description ?? "")\(creation.path)?\(creation.query ?? "")\n/\(components.joined(separator: "/"))"
        let path = "\(folder)/tus-\(try Digest.hash(Data(key.utf8), by: .sha256).hex).json"
        try File.makeFolder(folder)
        do {
            place = (path, try File.locked(File.lockPath(for: path)))
        } catch let error as FileError where error.kind == .locked {
            throw FileError(.locked, file, because: "another process or task is uploading it")
        }
    }

    deinit { place?.lock.removeAndUnlock() }

    /// A damaged record only means a new upload.
    func load() throws -> TusRecord? {
        guard let place, case .found(let record) = try TusRecord.load(from: place.path),
            (try? Target(record.url).validate()) != nil
        else { return nil }
        return record
    }

    /// Private, since an upload's URL is often all that it takes to write to it.
    func save(_ record: TusRecord) async throws {
        guard let path = place?.path else { return }
        try await Blocking.run { try record.save(to: path, isPrivate: true) }
    }

    func remove() throws {
        if let place { try File.removeReplaceable(place.path) }
    }
}
