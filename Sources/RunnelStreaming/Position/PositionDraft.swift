import RunnelCore

/// A copy of the position that is written after each write to a shared output, without waiting for the disk.
///
/// A shared output cannot be cut back after a crash, so the position must catch up with it instead. The draft does that
/// when only the process has died. It lives in the lock file, which an orderly end removes.
struct PositionDraft: Codable {
    /// Linux's name for this boot. After a restart, a draft may have reached the disk without the output that it counts.
    private static let currentBoot: String? = try? String(
        utf8: File("/proc/sys/kernel/random/boot_id", .read).readAll(limit: 64))

    private let boot: String
    private let record: PositionRecord

    /// Writes a line with the JSON's CRC-32, a space and the JSON. The end of a longer draft may follow it.
    static func write(_ record: PositionRecord, to file: File) throws {
        guard let currentBoot else { return }
        let json = try JSONCoding.standard.encode(PositionDraft(boot: currentBoot, record: record))
        try file.write(Data("\(crc32(of: json)) ".utf8) + json + [.lineFeed], at: 0)
    }

    /// The draft in `file`, if it is whole and was written by the run that saved `saved`.
    static func read(from file: File, continuing saved: PositionRecord) throws -> PositionRecord? {
        guard saved.run != nil else { return nil }
        let line = try file.read(upTo: Int(min(file.status().size, 1 << 20)), at: 0).prefix { $0 != .lineFeed }
        let checksum = line.prefix { $0 != .space }
        let json = line.dropFirst(checksum.count + 1)
        guard UInt32(String(utf8: checksum)) == crc32(of: json),
            let draft = try? JSONDecoder().decode(PositionDraft.self, from: json),
            draft.boot == currentBoot, draft.record.run == saved.run
        else { return nil }
        return draft.record
    }
}
