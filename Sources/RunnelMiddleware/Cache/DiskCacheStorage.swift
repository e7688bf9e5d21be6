import RunnelCore

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// One file for each reply, `KEY/VARIANT`: a line of JSON, then the body. Its time is its last use.
///
/// Files are renamed into place, so processes need no lock, and carry a checksum, so they need no sync.
/// Only names that are hashes are ever removed: the folder may hold other files.
final class DiskCacheStorage: CacheStorage {
    private struct Preamble: Codable {
        static let currentVersion: Int = 1

        var version: Int = currentVersion
        let entry: CacheEntry
        let crc32: UInt32
    }

    private static let hashLength: Int = 64
    private static let preambleLimit: Int = 4 << 20

    private let folder: String
    private let capacity: Int
    /// The folder's size at the last look, plus what this process has stored since.
    private let estimate: Locked<Int?> = Locked(nil)

    init(folder: String, capacity: Int) throws {
        try File.makeFolder(folder)
        try File.call(.unwritable, folder) { access(folder, W_OK) }
        self.folder = folder
        self.capacity = max(0, capacity)
    }

    func entries(key: String) -> [CacheEntry] {
        names(in: "\(folder)/\(key)").compactMap { try? open(key: key, variant: $0)?.preamble.entry }
    }

    func body(of entry: CacheEntry, key: String) -> Data? {
        guard let (file, preamble, start) = try? open(key: key, variant: entry.variant), preamble.entry == entry,
            let size = try? file.status().size, size >= start, size <= capacity,
            let body = try? file.read(upTo: Int(size - start), at: start), crc32(of: body) == preamble.crc32
        else { return nil }
        try? file.setModified(Date())
        return body
    }

    func store(_ entry: CacheEntry, body: Data, key: String) {
        let path = "\(folder)/\(key)/\(entry.variant)"
        let draft = "\(path).\(UUID())"
        do {
            let preamble =
                try JSONCoding.standard.encode(Preamble(entry: entry, crc32: crc32(of: body))) + [.lineFeed]
            try File.makeFolder("\(folder)/\(key)")
            let file = try File(draft, .create, permissions: 0o600)
            try file.write(preamble)
            try file.write(body)
            try file.setModified(Date())
            try File.move(draft, to: path)
            evict(after: preamble.count + body.count)
        } catch {
            unlink(draft)
        }
    }

    func remove(key: String, variant: String?) {
        for name in variant.map({ [$0] }) ?? names(in: "\(folder)/\(key)") { unlink("\(folder)/\(key)/\(name)") }
        rmdir("\(folder)/\(key)")
    }

    func removeAll() {
        for key in names(in: folder) { remove(key: key, variant: nil) }
    }

    private func evict(after added: Int) {
        estimate.withLock { estimate in
            estimate = estimate.map { $0 + added }
            guard estimate ?? .max > capacity else { return }
            let usages = names(in: folder).flatMap { key in
                names(in: "\(folder)/\(key)").compactMap { name in
                    FileStatus(path: "\(folder)/\(key)/\(name)").map {
                        CacheUsage(
                            key: key, variant: name, size: Int($0.size), lastUse: $0.modified.timeIntervalSince1970)
                    }
                }
            }
            let evictions = usages.evictions(capacity: capacity)
            for usage in evictions { remove(key: usage.key, variant: usage.variant) }
            estimate = usages.size - evictions.size
        }
    }

    /// The names that start with a hash, which includes drafts that a crash left.
    private func names(in path: String) -> [String] {
        ((try? FileManager.default.contentsOfDirectory(atPath: path)) ?? []).filter {
            $0.utf8.prefix { $0.hexValue != nil }.count == Self.hashLength
        }
    }

    private func open(key: String, variant: String) throws -> (file: File, preamble: Preamble, bodyStart: Int64)? {
        guard variant.utf8.count == Self.hashLength else { return nil }
        let file = try File("\(folder)/\(key)/\(variant)", .read)
        var line = Data()
        while line.count < Self.preambleLimit, case let piece = try file.read(upTo: 8 << 10), !piece.isEmpty {
            line += piece.prefix { $0 != .lineFeed }
            if piece.contains(.lineFeed) { break }
        }
        let preamble = try JSONDecoder().decodeUntrusted(Preamble.self, from: line)
        guard preamble.version == Preamble.currentVersion, preamble.entry.variant == variant else { return nil }
        return (file, preamble, Int64(line.count) + 1)
    }
}
